//! A database's files: their size, and their place in the page cache.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;
use walkdir::WalkDir;

/// A fresh folder for a database, removed when dropped.
pub fn scratch(parent: &Path) -> Result<TempDir> {
    let dir = TempDir::with_prefix_in("neap-bench-", parent)?;
    sync_file_system(dir.path())?;
    Ok(dir)
}

/// Allocated space: preallocation counts, and holes do not.
pub fn disk_bytes(dir: &Path) -> Result<u64> {
    let mut bytes = 0;
    for_each_file(dir, |file| {
        bytes += file.metadata()?.blocks() * 512;
        Ok(())
    })?;
    Ok(bytes)
}

/// Reads every file into the page cache, skipping holes: LMDB's file is mostly one.
pub fn warm(dir: &Path) -> Result<()> {
    let mut buffer = vec![0; 1 << 20];
    for_each_file(dir, |file| {
        let mut end = 0;
        while let Some(start) = seek(file, end, libc::SEEK_DATA)? {
            end = seek(file, start, libc::SEEK_HOLE)?.unwrap_or(start);
            seek(file, start, libc::SEEK_SET)?;
            let mut data = file.take((end - start) as u64);
            while data.read(&mut buffer)? > 0 {}
        }
        Ok(())
    })
}

/// Drops every file from the page cache. Mapped pages would stay, so close the database first.
pub fn evict(dir: &Path) -> Result<()> {
    for_each_file(dir, |file| {
        file.sync_all()?;
        // SAFETY: the call takes no pointer, and the descriptor is open.
        match unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) } {
            0 => Ok(()),
            errno => Err(io::Error::from_raw_os_error(errno)),
        }
    })
}

/// Finishes the file system's pending writes, so that a trial does not pay for the one before.
pub fn sync_file_system(dir: &Path) -> Result<()> {
    let dir = File::open(dir)?;
    // SAFETY: the call takes no pointer, and the descriptor is open.
    match unsafe { libc::syncfs(dir.as_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error().into()),
    }
}

/// `None` past the end of the file's data.
fn seek(file: &File, offset: i64, whence: i32) -> io::Result<Option<i64>> {
    // SAFETY: the call takes no pointer, and the descriptor is open.
    match unsafe { libc::lseek(file.as_raw_fd(), offset, whence) } {
        -1 => match io::Error::last_os_error() {
            error if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
            error => Err(error),
        },
        position => Ok(Some(position)),
    }
}

fn for_each_file(dir: &Path, mut visit: impl FnMut(&File) -> io::Result<()>) -> Result<()> {
    for entry in WalkDir::new(dir) {
        let entry = entry?;
        if entry.file_type().is_file() {
            match File::open(entry.path()).and_then(|file| visit(&file)) {
                // An open database may delete a file at any moment.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => result.with_context(|| entry.path().display().to_string())?,
            }
        }
    }
    Ok(())
}
