//! What the kernel counts about this process, or a child.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

const HEAP_SAMPLE_INTERVAL: Duration = Duration::from_millis(10);

/// Bytes fetched from the disk.
pub fn read_bytes() -> Result<u64> {
    counter("/proc/self/io", "read_bytes:")
}

pub fn read_bytes_of(child: u32) -> Result<u64> {
    counter(&format!("/proc/{child}/io"), "read_bytes:")
}

/// Bytes sent to the disk, or dirtied in the page cache on their way there.
pub fn write_bytes() -> Result<u64> {
    counter("/proc/self/io", "write_bytes:")
}

/// `RssAnon`: resident memory that no file backs.
pub fn heap_bytes() -> Result<u64> {
    heap_bytes_of(std::process::id())
}

fn heap_bytes_of(process: u32) -> Result<u64> {
    Ok(counter(&format!("/proc/{process}/status"), "RssAnon:")? << 10)
}

/// The memory that the machine could give without swapping, which is what the page cache can have.
pub fn available_bytes() -> Result<u64> {
    Ok(counter("/proc/meminfo", "MemAvailable:")? << 10)
}

/// Samples `RssAnon` until dropped, because the kernel keeps no peak of it.
pub struct HeapWatch {
    peak_bytes: Arc<AtomicU64>,
    sampler: JoinHandle<Result<()>>,
}

impl HeapWatch {
    pub fn start() -> Self {
        Self::of(std::process::id())
    }

    pub fn of(process: u32) -> Self {
        let peak_bytes = Arc::new(AtomicU64::new(0));
        let watched = Arc::downgrade(&peak_bytes);
        let sampler = thread::spawn(move || {
            while let Some(peak_bytes) = watched.upgrade() {
                peak_bytes.fetch_max(heap_bytes_of(process)?, Relaxed);
                thread::sleep(HEAP_SAMPLE_INTERVAL);
            }
            Ok(())
        });
        Self { peak_bytes, sampler }
    }

    pub fn peak_bytes(&self) -> Result<u64> {
        ensure!(!self.sampler.is_finished(), "cannot sample RssAnon");
        Ok(self.peak_bytes.load(Relaxed))
    }
}

fn counter(file: &str, label: &str) -> Result<u64> {
    let text = fs::read_to_string(file).with_context(|| format!("reading {file}"))?;
    let mut words = text.split_whitespace().skip_while(|word| *word != label);
    let number = words.nth(1).with_context(|| format!("no {label} in {file}"))?;
    Ok(number.parse()?)
}
