//! The seam between the engine and the operating system. Every file operation goes through these
//! traits, so that tests can run the real engine on a disk that fails and forgets.

mod linux;
mod mapping;
mod memory;
mod residency;

use std::any::Any;
use std::io;
use std::path::Path;

pub use linux::{SystemDisk, is_media_error};
pub use mapping::Mapping;
pub use memory::{ProcessByte, prefetch, prefetch_at, reserve};
pub use residency::Residency;

/// What an opener means to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only read.
    Read,
    /// Read and write.
    Write,
}

/// A place where directories are kept.
pub trait Disk: Send + Sync {
    /// Creates the directory if it is missing. Its parent must exist.
    fn create_directory(&self, path: &Path) -> io::Result<()>;

    /// Opens a directory, and takes a `lock` on it: alone to write, or beside other readers to read.
    /// Fails with `WouldBlock` if the lock is held.
    fn open_directory(&self, path: &Path, lock: Option<Access>) -> io::Result<Box<dyn Directory>>;

    /// A number that no other database, and no other opening of one, shares.
    fn random_seed(&self) -> io::Result<u64>;
}

/// An open directory. Changes to its entries are durable only after [`sync`](Self::sync).
pub trait Directory: Any + Send + Sync {
    /// The names of its entries.
    fn list(&self) -> io::Result<Vec<String>>;

    /// The size of its file system, and the most that this process may put in one file.
    fn capacity(&self) -> (usize, usize);

    /// Makes an empty file, in place of any of that name.
    fn create(&self, name: &str) -> io::Result<Box<dyn File>>;

    /// Opens a file that exists.
    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn File>>;

    /// Renames a file atomically, in place of any at `to`.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    /// Gives the file `name` of `source`, which is on the same [`Disk`], that name here too.
    fn link(&self, source: &dyn Directory, name: &str) -> io::Result<()>;

    /// Removes a file's name. Mappings of the file stay valid.
    fn remove(&self, name: &str) -> io::Result<()>;

    /// Makes the changes to its entries durable.
    fn sync(&self) -> io::Result<()>;

    /// Makes the directory's own entry in its parent durable.
    fn sync_parent(&self) -> io::Result<()>;

    /// Gives up the lock, even if a forked child still holds the descriptor.
    fn unlock(&self);
}

/// An open file. Changes to its contents and size are durable only after [`sync`](Self::sync).
pub trait File: Send + Sync {
    /// Its length.
    fn size(&self) -> io::Result<usize>;

    /// Fills `buffer`, or fails.
    fn read_at(&self, buffer: &mut [u8], offset: usize) -> io::Result<()>;

    /// Writes all of `bytes`, or fails after writing any part of them.
    fn write_at(&self, bytes: &[u8], offset: usize) -> io::Result<()>;

    /// Grows the file to `size` with zeros. Returns whether the space is truly reserved, so that
    /// a store through a mapping cannot run out of it.
    fn allocate(&self, size: usize) -> io::Result<bool>;

    /// Cuts the file to `size`.
    fn truncate(&self, size: usize) -> io::Result<()>;

    /// Makes the contents and size durable, including stores through mappings.
    fn sync(&self) -> io::Result<()>;

    /// Starts writing a range back, without waiting or promising anything.
    fn start_writeback(&self, offset: usize, len: usize);

    /// Maps the first `size` bytes.
    fn map(&self, size: usize, access: Access) -> io::Result<Mapping>;
}
