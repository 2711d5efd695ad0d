//! A simulated file: what the page cache holds, what the disk holds, and the writes in between.

use std::fs;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use rustix::fs::{MemfdFlags, memfd_create};

const SECTOR_BYTES: usize = 512;

pub struct Inode {
    /// A real file in memory, so that it can be mapped.
    pub cache: fs::File,
    pub size: usize,
    durable: Vec<u8>,
    /// Each state that a sector, and the size, has been in since the last sync.
    dirty: Vec<(usize, Vec<u8>)>,
    sizes: Vec<usize>,
    /// Once it is mapped for writing, the cache as it was last seen. Stores show as differences.
    seen: Option<Vec<u8>>,
    /// The size of all the disk's files.
    used_bytes: Arc<AtomicUsize>,
}

impl Inode {
    pub fn new(durable: Vec<u8>, used_bytes: &Arc<AtomicUsize>) -> Self {
        let cache = fs::File::from(memfd_create("simulated", MemfdFlags::CLOEXEC).unwrap());
        cache.write_all_at(&durable, 0).unwrap();
        let (size, used_bytes) = (durable.len(), used_bytes.clone());
        used_bytes.fetch_add(size, Relaxed);
        Self { cache, size, durable, dirty: Vec::new(), sizes: vec![size], seen: None, used_bytes }
    }

    pub fn resize(&mut self, size: usize) {
        self.notice_stores();
        self.cache.set_len(size as u64).unwrap();
        self.used_bytes.fetch_add(size.wrapping_sub(self.size), Relaxed);
        self.size = size;
        self.sizes.push(size);
        self.seen.iter_mut().for_each(|seen| seen.resize(size, 0));
    }

    pub fn write(&mut self, bytes: &[u8], offset: usize) {
        let end = offset + bytes.len();
        if end > self.size {
            self.resize(end);
        }
        self.notice_stores();
        self.cache.write_all_at(bytes, offset as u64).unwrap();
        self.seen.iter_mut().for_each(|seen| seen[offset..end].copy_from_slice(bytes));
        let start = offset - offset % SECTOR_BYTES;
        let sectors = self.read(start, end.next_multiple_of(SECTOR_BYTES).min(self.size));
        let offsets = (start..).step_by(SECTOR_BYTES);
        self.dirty.extend(offsets.zip(sectors.chunks(SECTOR_BYTES).map(Vec::from)));
    }

    pub fn watch_stores(&mut self) {
        self.notice_stores();
        self.seen = Some(self.read(0, self.size));
    }

    /// A sync that fails has written some sectors, and like Linux it forgets that the rest are dirty.
    pub fn sync(&mut self, mut is_written: impl FnMut() -> bool) {
        self.notice_stores();
        let mut durable = std::mem::take(&mut self.durable);
        durable.resize(self.size, 0);
        self.apply(&mut durable, &mut is_written);
        (self.durable, self.dirty, self.sizes) = (durable, Vec::new(), vec![self.size]);
    }

    /// What a power cut could leave, if each unsynced sector survives with the chance `luck`.
    pub fn after_cut(&mut self, luck: f64, rng: &mut Rng) -> Vec<u8> {
        self.notice_stores();
        let size = if rng.bool() { self.size } else { self.sizes[rng.usize(..self.sizes.len())] };
        let mut bytes = self.durable.clone();
        bytes.resize(size, 0);
        // A file may have grown over whatever the disk held before.
        if size > self.durable.len() && rng.bool() {
            rng.fill(&mut bytes[self.durable.len()..]);
        }
        self.apply(&mut bytes, &mut || rng.f64() < luck);
        bytes
    }

    fn apply(&self, bytes: &mut [u8], is_written: &mut impl FnMut() -> bool) {
        for (offset, sector) in self.dirty.iter().filter(|_| is_written()) {
            let rest = bytes.get_mut(*offset..).unwrap_or_default();
            let len = rest.len().min(sector.len());
            rest[..len].copy_from_slice(&sector[..len]);
        }
    }

    fn notice_stores(&mut self) {
        let Some(seen) = self.seen.take() else { return };
        let now = self.read(0, self.size);
        let sectors = now.chunks(SECTOR_BYTES).zip(seen.chunks(SECTOR_BYTES)).enumerate();
        let changed = sectors.filter(|(_, (now, seen))| now != seen);
        self.dirty.extend(changed.map(|(number, (now, _))| (number * SECTOR_BYTES, now.into())));
        self.seen = Some(now);
    }

    fn read(&self, start: usize, end: usize) -> Vec<u8> {
        let mut bytes = vec![0; end - start];
        self.cache.read_exact_at(&mut bytes, start as u64).unwrap();
        bytes
    }
}

impl Drop for Inode {
    fn drop(&mut self) {
        self.used_bytes.fetch_sub(self.size, Relaxed);
    }
}
