//! How much of a file is in the page cache.

use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::{fs, io};

use super::{Access, Mapping};
use crate::{Error, Result};

/// How much of a file is in the page cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Residency {
    /// What can be read without the disk.
    pub cached_bytes: u64,
    /// The file's size.
    pub total_bytes: u64,
}

impl Residency {
    /// Looks at any regular file, without reading it. Linux tells only those who own the file or
    /// may write to it.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        look(path).map_err(|cause| Error::io("examine", path, cause))
    }
}

fn look(path: &Path) -> io::Result<Residency> {
    /// No cached page, however large, reaches this far past a file's end.
    const FAR_BYTES: usize = 1 << 32;
    let file = fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let size = Some(file.metadata()?).filter(fs::Metadata::is_file).map(|file| file.len() as usize);
    let size = size.ok_or_else(|| io::Error::other("it is not a regular file"))?;
    let mapping = Mapping::new(&file, size + FAR_BYTES + 1, Access::Read)?;
    // To others, Linux says that every page is cached.
    if mapping.is_resident(size + FAR_BYTES) {
        return Err(io::Error::other(
            "only its owner, or who may write to it, can see what is cached",
        ));
    }
    Ok(Residency { cached_bytes: mapping.resident_bytes(0..size) as u64, total_bytes: size as u64 })
}
