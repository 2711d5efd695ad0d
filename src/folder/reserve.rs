//! Disk space that is set aside, in a file of no content, for when the disk is full.
//!
//! It is given up a piece at a time, just as a write needs it, and what is freed is taken back at
//! once. Otherwise whatever has filled the disk would take it.

use std::io;

use super::{Folder, name};
use crate::disk::Access;
use crate::{Error, ErrorKind, Result};

const BLOCK_BYTES: usize = 4096;

#[derive(Default)]
pub struct Reserve {
    wanted_bytes: usize,
    /// The size of the file, once it has been looked at.
    bytes: Option<usize>,
    /// While it is lent, how much of it must stay.
    kept_bytes: Option<usize>,
}

/// While it lives, writes that find no space take it from the reserve. There is one at a time.
pub struct Loan<'a>(&'a Folder);

impl Folder {
    pub fn reserved_bytes(&self) -> Result<usize> {
        self.size_of_reserve(&mut self.reserve.lock())
    }

    /// Grows or shrinks the reserve, or gives `NoSpace` and leaves it as it is.
    pub fn set_reserve(&self, bytes: usize) -> Result<()> {
        let mut reserve = self.reserve.lock();
        reserve.wanted_bytes = bytes;
        if reserve.kept_bytes.is_some() {
            let cause = io::ErrorKind::StorageFull.into();
            return Err(Error::io("allocate", &self.path.join(name::RESERVE), cause));
        }
        self.resize_reserve(&mut reserve, bytes)
    }

    pub fn lend_reserve(&self) -> Result<Loan<'_>> {
        let mut reserve = self.reserve.lock();
        reserve.wanted_bytes = reserve.wanted_bytes.max(self.size_of_reserve(&mut reserve)?);
        reserve.kept_bytes = Some(0);
        Ok(Loan(self))
    }

    /// Runs `work` so that, if the reserve is lent, `bytes` of it are not.
    pub fn keeping<T>(&self, bytes: usize, work: impl FnOnce() -> T) -> T {
        let keep = |bytes| self.reserve.lock().kept_bytes.iter_mut().for_each(|kept| *kept = bytes);
        keep(bytes);
        let result = work();
        keep(0);
        result
    }

    /// Makes a call that needs about `bytes` of space, with the reserve's help if that is lent.
    pub(super) fn spending<T>(&self, bytes: usize, call: impl Fn() -> Result<T>) -> Result<T> {
        let mut piece = bytes.next_multiple_of(BLOCK_BYTES) + BLOCK_BYTES;
        loop {
            let error = match call() {
                Err(error) if error.kind() == ErrorKind::NoSpace => error,
                result => return result,
            };
            let mut reserve = self.reserve.lock();
            let Some(kept_bytes) = reserve.kept_bytes else { return Err(error) };
            let before = self.size_of_reserve(&mut reserve)?;
            if before <= kept_bytes {
                return Err(error);
            }
            self.resize_reserve(&mut reserve, before.saturating_sub(piece).max(kept_bytes))?;
            piece *= 2;
        }
    }

    /// Grows the reserve towards its wanted size, as far as there is room.
    pub fn refill_reserve(&self) {
        let mut reserve = self.reserve.lock();
        let Ok(mut bytes) = self.size_of_reserve(&mut reserve) else { return };
        let mut step = reserve.wanted_bytes.saturating_sub(bytes);
        while step > 0 && bytes < reserve.wanted_bytes {
            match self.resize_reserve(&mut reserve, bytes + step) {
                Ok(()) => bytes += step,
                Err(error) if error.kind() == ErrorKind::NoSpace => {}
                Err(_) => break,
            }
            step = step / 2 / BLOCK_BYTES * BLOCK_BYTES;
        }
    }

    pub(super) fn refill_reserve_if_lent(&self) {
        if self.reserve.lock().kept_bytes.is_some() {
            self.refill_reserve();
        }
    }

    fn size_of_reserve(&self, reserve: &mut Reserve) -> Result<usize> {
        if let Some(bytes) = reserve.bytes {
            return Ok(bytes);
        }
        let bytes = self.call("examine", name::RESERVE, |directory| {
            match directory.open(name::RESERVE, Access::Read) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(0),
                file => file?.size(),
            }
        })?;
        Ok(*reserve.bytes.insert(bytes))
    }

    fn resize_reserve(&self, reserve: &mut Reserve, bytes: usize) -> Result<()> {
        let before = self.size_of_reserve(reserve)?;
        if bytes == before {
            return Ok(());
        }
        reserve.bytes = None;
        self.call("allocate", name::RESERVE, |directory| {
            let file = match directory.open(name::RESERVE, Access::Write) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                    directory.create(name::RESERVE)?
                }
                file => file?,
            };
            if bytes < before {
                return file.truncate(bytes);
            }
            match file.allocate(bytes) {
                // A limit on one file says nothing about the disk.
                Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => Ok(()),
                // A failed allocation may keep all the space that there was.
                Err(cause) => file.truncate(before).and(Err(cause)),
                Ok(_) => Ok(()),
            }
        })
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let _ = self.0.empty_trash();
        self.0.refill_reserve();
        self.0.reserve.lock().kept_bytes = None;
    }
}
