//! The real disk.

use std::any::Any;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::{fs, io};

use rustix::fs::{Advice, AtFlags, FallocateFlags, FlockOperation, Mode, OFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Resource, getrlimit};
use rustix::rand::GetRandomFlags;

use super::{Access, Directory, Disk, File, Mapping};

/// The operating system's file systems.
pub struct SystemDisk;

impl Disk for SystemDisk {
    fn create_directory(&self, path: &Path) -> io::Result<()> {
        match fs::create_dir(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            result => result,
        }
    }

    fn open_directory(&self, path: &Path, lock: Option<Access>) -> io::Result<Box<dyn Directory>> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let directory = rustix::fs::open(path, flags, Mode::empty())?;
        let lock = lock.map(|access| match access {
            Access::Read => FlockOperation::NonBlockingLockShared,
            Access::Write => FlockOperation::NonBlockingLockExclusive,
        });
        lock.map(|lock| rustix::fs::flock(&directory, lock)).transpose()?;
        Ok(Box::new(SystemDirectory(directory.into())))
    }

    fn random_seed(&self) -> io::Result<u64> {
        let mut seed = [0; 8];
        retry_on_intr(|| rustix::rand::getrandom(&mut seed, GetRandomFlags::empty()))?;
        Ok(u64::from_le_bytes(seed))
    }
}

/// Names resolve against the descriptor, so a rename or the host's `chdir` changes nothing.
struct SystemDirectory(fs::File);

impl SystemDirectory {
    fn open_with(&self, name: &str, flags: OFlags) -> io::Result<fs::File> {
        let (flags, mode) = (flags | OFlags::CLOEXEC, Mode::from_raw_mode(0o666));
        Ok(retry_on_intr(|| rustix::fs::openat(&self.0, name, flags, mode))?.into())
    }
}

impl Directory for SystemDirectory {
    fn list(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in rustix::fs::Dir::read_from(&self.0)? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.retain(|name| name != "." && name != "..");
        Ok(names)
    }

    fn capacity(&self) -> (usize, usize) {
        let size = rustix::fs::fstatvfs(&self.0)
            .map_or(0, |disk| disk.f_blocks.saturating_mul(disk.f_frsize));
        // Some file systems have no size to tell.
        let size = if size == 0 { u64::MAX } else { size };
        (size as usize, getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX) as usize)
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn File>> {
        // A leftover of that name may be linked elsewhere, so it is removed, not emptied.
        let _ = self.remove(name);
        let file = self.open_with(name, OFlags::RDWR | OFlags::CREATE | OFlags::EXCL)?;
        Ok(SystemFile::boxed(file))
    }

    fn open(&self, name: &str, access: Access) -> io::Result<Box<dyn File>> {
        let flags = match access {
            Access::Read => OFlags::RDONLY,
            Access::Write => OFlags::RDWR,
        };
        Ok(SystemFile::boxed(self.open_with(name, flags)?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.0, from, &self.0, to)?)
    }

    fn link(&self, source: &dyn Directory, name: &str) -> io::Result<()> {
        let source: &Self = (source as &dyn Any).downcast_ref().ok_or(Errno::XDEV)?;
        Ok(rustix::fs::linkat(&source.0, name, &self.0, name, AtFlags::empty())?)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_all()
    }

    fn sync_parent(&self) -> io::Result<()> {
        match self.open_with("..", OFlags::RDONLY | OFlags::DIRECTORY) {
            // A parent that may be searched but not read is synced with its whole file system.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Ok(rustix::fs::syncfs(&self.0)?)
            }
            parent => parent?.sync_all(),
        }
    }

    fn unlock(&self) {
        let _ = rustix::fs::flock(&self.0, FlockOperation::Unlock);
    }
}

struct SystemFile {
    file: fs::File,
}

impl SystemFile {
    fn boxed(file: fs::File) -> Box<dyn File> {
        Box::new(Self { file })
    }

    /// The kernel answers a write past `RLIMIT_FSIZE` with a signal, so it is never tried.
    fn check_size(size: usize) -> io::Result<()> {
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| size as u64 > limit) {
            return Err(Errno::FBIG.into());
        }
        Ok(())
    }

    /// Copy-on-write file systems need new space even for blocks that were allocated.
    fn overwrites_in_place(&self) -> io::Result<bool> {
        const EXT4: u32 = 0xEF53;
        const XFS: u32 = 0x5846_5342;
        const TMPFS: u32 = 0x0102_1994;
        let kind = rustix::fs::fstatfs(&self.file)?.f_type as u32;
        Ok(matches!(kind, EXT4 | XFS | TMPFS))
    }
}

impl File for SystemFile {
    fn size(&self) -> io::Result<usize> {
        Ok(self.file.metadata()?.len() as usize)
    }

    fn read_at(&self, buffer: &mut [u8], offset: usize) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset as u64)
    }

    fn write_at(&self, bytes: &[u8], offset: usize) -> io::Result<()> {
        Self::check_size(offset + bytes.len())?;
        self.file.write_all_at(bytes, offset as u64)
    }

    fn allocate(&self, size: usize) -> io::Result<bool> {
        Self::check_size(size)?;
        let flags = FallocateFlags::empty();
        match retry_on_intr(|| rustix::fs::fallocate(&self.file, flags, 0, size as u64)) {
            Ok(()) => self.overwrites_in_place(),
            Err(Errno::OPNOTSUPP) => self.file.set_len(size as u64).map(|()| false),
            Err(errno) => Err(errno.into()),
        }
    }

    fn truncate(&self, size: usize) -> io::Result<()> {
        self.file.set_len(size as u64)
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn start_writeback(&self, offset: usize, len: usize) {
        let (descriptor, flags) = (self.file.as_raw_fd(), libc::SYNC_FILE_RANGE_WRITE);
        // SAFETY: the call takes no pointers. Without a waiting flag it consumes no write error,
        // so the next sync still reports one.
        unsafe { libc::sync_file_range(descriptor, offset as _, len as _, flags) };
    }

    fn map(&self, size: usize, access: Access) -> io::Result<Mapping> {
        if access == Access::Write {
            // A small cached page at the start would keep a huge one from taking its place.
            let _ = rustix::fs::fadvise(&self.file, 0, None, Advice::DontNeed);
        }
        Mapping::new(&self.file, size, access)
    }
}

/// Whether `error` says that a device or a file system could not give some bytes.
pub fn is_media_error(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::IO | Errno::BADMSG | Errno::UCLEAN | Errno::NODATA)
    )
}
