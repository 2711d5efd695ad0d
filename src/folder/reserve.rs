//! Disk space that is set aside, in a file of no content, for when the disk is full.

use std::io;

use super::{Folder, name};
use crate::disk::Access;
use crate::{Error, ErrorKind, Result};

/// What is left of the reserve after a loan is found to within this.
const GRAIN_BYTES: usize = 4096;

#[derive(Default)]
pub struct Reserve {
    wanted_bytes: usize,
    /// The size of the file, once it has been looked at.
    bytes: Option<usize>,
    loans: usize,
}

/// While it lives, the reserve's space is free for use. Afterwards what is left is taken back.
pub struct Loan<'a> {
    folder: &'a Folder,
    pub bytes: usize,
}

impl Folder {
    pub fn reserved_bytes(&self) -> Result<usize> {
        self.size_of_reserve(&mut self.reserve.lock())
    }

    pub fn is_reserve_lent(&self) -> bool {
        self.reserve.lock().loans > 0
    }

    /// Grows or shrinks the reserve, or gives `NoSpace` and leaves it as it is.
    pub fn set_reserve(&self, bytes: usize) -> Result<()> {
        let mut reserve = self.reserve.lock();
        reserve.wanted_bytes = bytes;
        if reserve.loans > 0 {
            let cause = io::ErrorKind::StorageFull.into();
            return Err(Error::io("allocate", &self.path.join(name::RESERVE), cause));
        }
        self.resize_reserve(&mut reserve, bytes)
    }

    pub fn lend_reserve(&self) -> Result<Loan<'_>> {
        let mut reserve = self.reserve.lock();
        let bytes = self.size_of_reserve(&mut reserve)?;
        self.resize_reserve(&mut reserve, 0)?;
        reserve.wanted_bytes = reserve.wanted_bytes.max(bytes);
        reserve.loans += 1;
        Ok(Loan { folder: self, bytes })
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
        let _ = self.folder.empty_trash();
        let mut reserve = self.folder.reserve.lock();
        reserve.loans -= 1;
        if reserve.loans > 0 {
            return;
        }
        let (mut bytes, mut step) = (0, reserve.wanted_bytes);
        while step >= GRAIN_BYTES && bytes < reserve.wanted_bytes {
            match self.folder.resize_reserve(&mut reserve, bytes + step) {
                Ok(()) => bytes += step,
                Err(error) if error.kind() == ErrorKind::NoSpace => {}
                Err(_) => break,
            }
            step /= 2;
        }
    }
}
