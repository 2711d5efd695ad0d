//! The simulated disk, as the engine sees it.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neap::internals::{Access, Directory, Disk, File, Mapping};
use parking_lot::Mutex;

use super::{Change, Entries, Inode, Node, SimulatedDisk, World};

/// A directory's path or a file, which one process has open.
struct Handle<T> {
    disk: SimulatedDisk,
    process: u64,
    subject: T,
}

impl Disk for SimulatedDisk {
    fn create_directory(&self, path: &Path) -> io::Result<()> {
        let mut world = self.world();
        let process = world.process;
        world.call((process, true), |world, _| {
            world.directories.entry(path.into()).or_default();
            Ok(())
        })
    }

    fn open_directory(&self, path: &Path, _: Option<Access>) -> io::Result<Box<dyn Directory>> {
        let mut world = self.world();
        let process = world.process;
        world.call((process, false), |world, _| {
            world.directories.get(path).ok_or(io::ErrorKind::NotFound)?;
            Ok(Box::new(Handle { disk: self.clone(), process, subject: path.to_owned() }) as _)
        })
    }

    fn random_seed(&self) -> io::Result<u64> {
        Ok(self.world().rng.u64(..))
    }
}

impl<T> Handle<T> {
    fn look<R>(&self, work: impl FnOnce(&mut World) -> io::Result<R>) -> io::Result<R> {
        self.disk.world().call((self.process, false), |world, _| work(world))
    }

    fn change(&self, work: impl FnOnce(&mut World, bool) -> io::Result<()>) -> io::Result<()> {
        self.disk.world().call((self.process, true), work)
    }

    /// A change that, if the call fails, has been made or not.
    fn change_whole(&self, work: impl FnOnce(&mut World) -> io::Result<()>) -> io::Result<()> {
        self.change(|world, fails| if fails && world.rng.bool() { Ok(()) } else { work(world) })
    }
}

impl Handle<PathBuf> {
    fn entries<'a>(&self, world: &'a mut World) -> &'a mut Entries {
        world.directories.get_mut(&self.subject).unwrap()
    }

    fn file(&self, node: Node) -> Box<dyn File> {
        Box::new(Handle { disk: self.disk.clone(), process: self.process, subject: node })
    }
}

impl Directory for Handle<PathBuf> {
    fn list(&self) -> io::Result<Vec<String>> {
        self.look(|world| Ok(self.entries(world).now.keys().cloned().collect()))
    }

    fn capacity(&self) -> (usize, usize) {
        (usize::MAX, usize::MAX)
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn File>> {
        let node = Arc::new(Mutex::new(Inode::new(Vec::new(), &self.disk.world().used_bytes)));
        self.change_whole(|world| {
            self.entries(world).change(Change(Some(name.into()), None));
            self.entries(world).change(Change(None, Some((name.into(), node.clone()))));
            Ok(())
        })?;
        Ok(self.file(node))
    }

    fn open(&self, name: &str, _: Access) -> io::Result<Box<dyn File>> {
        self.look(|world| self.entries(world).find(name)).map(|node| self.file(node))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change_whole(|world| {
            let node = self.entries(world).find(from)?;
            self.entries(world).change(Change(Some(from.into()), Some((to.into(), node))));
            Ok(())
        })
    }

    fn link(&self, source: &dyn Directory, name: &str) -> io::Result<()> {
        let source: &Self = (source as &dyn std::any::Any).downcast_ref().unwrap();
        self.change_whole(|world| {
            let node = source.entries(world).find(name)?;
            self.entries(world).change(Change(None, Some((name.into(), node))));
            Ok(())
        })
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.change_whole(|world| {
            self.entries(world).find(name)?;
            self.entries(world).change(Change(Some(name.into()), None));
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        self.change_whole(|world| {
            let entries = self.entries(world);
            (entries.durable, entries.unsynced) = (entries.now.clone(), Vec::new());
            Ok(())
        })
    }

    fn sync_parent(&self) -> io::Result<()> {
        self.change_whole(|world| {
            self.entries(world).is_in_parent = true;
            Ok(())
        })
    }

    fn unlock(&self) {}
}

impl File for Handle<Node> {
    fn size(&self) -> io::Result<usize> {
        self.look(|_| Ok(self.subject.lock().size))
    }

    fn read_at(&self, buffer: &mut [u8], offset: usize) -> io::Result<()> {
        self.look(|_| self.subject.lock().cache.read_exact_at(buffer, offset as u64))
    }

    fn write_at(&self, bytes: &[u8], offset: usize) -> io::Result<()> {
        self.change(|world, fails| {
            let mut inode = self.subject.lock();
            let is_short = fails && world.rng.u8(..4) > 0;
            let len = if is_short { world.rng.usize(..=bytes.len()) } else { bytes.len() };
            let (end, result) = world.grow(inode.size, offset + len);
            if end > offset {
                inode.write(&bytes[..end - offset], offset);
            }
            result
        })
    }

    fn allocate(&self, size: usize) -> io::Result<bool> {
        self.change_whole(|world| {
            let mut inode = self.subject.lock();
            let (size, result) = world.grow(inode.size, size);
            if size > inode.size {
                inode.resize(size);
            }
            result
        })?;
        Ok(self.disk.world().reserves_space)
    }

    fn truncate(&self, size: usize) -> io::Result<()> {
        self.change_whole(|_| {
            self.subject.lock().resize(size);
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        self.change(|world, fails| {
            self.subject.lock().sync(|| !fails || world.rng.bool());
            Ok(())
        })
    }

    fn start_writeback(&self, _: usize, _: usize) {}

    fn map(&self, size: usize, access: Access) -> io::Result<Mapping> {
        self.look(|_| {
            let mut inode = self.subject.lock();
            if access == Access::Write {
                inode.watch_stores();
            }
            Mapping::new(&inode.cache, size, access)
        })
    }
}
