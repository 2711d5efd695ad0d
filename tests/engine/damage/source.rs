//! A repair's source: files with sectors that cannot be read, and that nothing may try to change.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use neap::internals::{Access, Directory, Disk, File, Mapping};

use super::specimen::{Files, PATH};
use crate::power::disk::SimulatedDisk;

/// Has the source at [`PATH`], and leaves every other path to `others`.
#[derive(Clone)]
pub struct Source {
    pub files: Arc<Files>,
    pub bad_sectors: Vec<(String, Range<usize>)>,
    pub others: SimulatedDisk,
}

struct SourceFile(Source, String);

#[track_caller]
fn touched() -> ! {
    panic!("the source of a repair must only be read, and with pread");
}

impl Disk for Source {
    fn create_directory(&self, path: &Path) -> io::Result<()> {
        if path == Path::new(PATH) { touched() } else { self.others.create_directory(path) }
    }

    fn open_directory(&self, path: &Path, lock: Option<Access>) -> io::Result<Box<dyn Directory>> {
        if path == Path::new(PATH) {
            return Ok(Box::new(self.clone()));
        }
        self.others.open_directory(path, lock)
    }

    fn random_seed(&self) -> io::Result<u64> {
        self.others.random_seed()
    }
}

impl Directory for Source {
    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.files.keys().cloned().collect())
    }

    fn open(&self, name: &str, _: Access) -> io::Result<Box<dyn File>> {
        self.files.get(name).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(SourceFile(self.clone(), name.into())))
    }

    fn capacity(&self) -> (usize, usize) {
        (usize::MAX, usize::MAX)
    }

    fn unlock(&self) {}

    fn create(&self, _: &str) -> io::Result<Box<dyn File>> {
        touched()
    }

    fn rename(&self, _: &str, _: &str) -> io::Result<()> {
        touched()
    }

    fn link(&self, _: &dyn Directory, _: &str) -> io::Result<()> {
        touched()
    }

    fn remove(&self, _: &str) -> io::Result<()> {
        touched()
    }

    fn sync(&self) -> io::Result<()> {
        touched()
    }

    fn sync_parent(&self) -> io::Result<()> {
        touched()
    }
}

impl File for SourceFile {
    fn size(&self) -> io::Result<usize> {
        Ok(self.0.files[&self.1].len())
    }

    fn read_at(&self, buffer: &mut [u8], offset: usize) -> io::Result<()> {
        let (Self(source, name), end) = (self, offset + buffer.len());
        let is_hit = |bad: &Range<usize>| bad.start.max(offset) < bad.end.min(end);
        if source.bad_sectors.iter().any(|(own, bad)| own == name && is_hit(bad)) {
            return Err(io::Error::from_raw_os_error(libc::EIO));
        }
        let bytes = source.files[name].get(offset..end).ok_or(io::ErrorKind::UnexpectedEof)?;
        buffer.copy_from_slice(bytes);
        Ok(())
    }

    fn write_at(&self, _: &[u8], _: usize) -> io::Result<()> {
        touched()
    }

    fn allocate(&self, _: usize) -> io::Result<bool> {
        touched()
    }

    fn truncate(&self, _: usize) -> io::Result<()> {
        touched()
    }

    fn sync(&self) -> io::Result<()> {
        touched()
    }

    fn start_writeback(&self, _: usize, _: usize) {
        touched()
    }

    fn map(&self, _: usize, _: Access) -> io::Result<Mapping> {
        touched()
    }
}
