//! The database's directory, and the numbered files in it.

mod descriptors;
mod import;
pub mod name;
mod output;
mod reserve;
mod stored;
mod warmth;
mod window;
mod writable;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RecursiveRwLock};

pub use name::{FileKind, FileName};
pub use output::Output;
pub use stored::{Files, Origin, StoredFile};
pub use warmth::reads_are_cold;
pub use writable::WritableFile;

use descriptors::Descriptors;

use crate::checksum::Salt;
use crate::disk::{Access, Directory, File, Mapping};
use crate::id::FileId;
use crate::resources::Job;
use crate::{Error, ErrorKind, Options, ReadMode, Residency, Result};

/// The unit in which a disk fails to read.
pub const PAGE_BYTES: usize = 4096;

pub struct Folder {
    path: PathBuf,
    /// `None` once released: nothing may touch the directory after its lock is gone.
    directory: RecursiveRwLock<Option<Box<dyn Directory>>>,
    read_mode: ReadMode,
    /// If so, a writer may remove any file at any time, and only one that is open or mapped stays.
    is_unlocked: bool,
    seed: u64,
    next_id: AtomicU32,
    descriptors: Descriptors,
    /// Files that nothing uses any more. Removing one takes a while, so the reader that let go
    /// of it last leaves that to `janitor`.
    trash: Mutex<Vec<(FileName, Option<Mapping>)>>,
    janitor: Job,
    reserve: Mutex<reserve::Reserve>,
    /// The first failure after which what is on disk is unknown.
    failure: OnceLock<Error>,
    owes_failed_sync_note: AtomicBool,
}

impl Folder {
    /// Opens the directory with a `lock`, having made it first if `options` ask for that.
    pub fn open(
        path: &Path,
        options: &Options,
        lock: Option<Access>,
        janitor: Job,
    ) -> Result<Arc<Self>> {
        if path.as_os_str().is_empty() {
            return Err(Error::invalid("the database's path is empty"));
        }
        let (disk, read_only) = (&options.disk, options.read_only);
        let seed = disk.random_seed().map_err(|cause| Error::io("seed", path, cause))?;
        if options.create && !read_only {
            disk.create_directory(path).map_err(|cause| Error::io("create", path, cause))?;
        }
        let directory = disk.open_directory(path, lock).map_err(|cause| match cause.kind() {
            io::ErrorKind::WouldBlock => {
                Error::new(ErrorKind::Locked, format!("{path:?} is open elsewhere"))
            }
            io::ErrorKind::NotFound => no_database(path),
            io::ErrorKind::NotADirectory => Error::invalid(format!("{path:?} is not a directory")),
            _ => Error::io("open", path, cause),
        })?;
        Ok(Arc::new(Self {
            path: path.into(),
            directory: RecursiveRwLock::new(Some(directory)),
            read_mode: options.read_mode,
            is_unlocked: lock.is_none(),
            seed,
            next_id: AtomicU32::new(1),
            descriptors: Descriptors::new(),
            trash: Mutex::default(),
            janitor,
            reserve: Mutex::default(),
            failure: OnceLock::new(),
            owes_failed_sync_note: false.into(),
        }))
    }

    /// A number that was drawn at random for this opening.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// What tells this opening from others.
    pub fn opening(&self) -> u32 {
        self.seed as u32
    }

    pub fn no_database(&self) -> Error {
        no_database(&self.path)
    }

    /// Refuses a directory in which some of the `names` are not ours.
    pub fn refuse_foreign(&self, names: &[String]) -> Result<()> {
        let foreign = names.iter().find(|name| !name::is_ours(name) && !name::is_tolerated(name));
        foreign.map_or(Ok(()), |other| {
            let path = &self.path;
            Err(Error::invalid(format!("{path:?} is not a Neap database: it holds {other:?}")))
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The id that the next new file gets.
    pub fn next_id(&self) -> FileId {
        FileId(self.next_id.load(Relaxed))
    }

    pub fn set_next_id(&self, id: FileId) {
        self.next_id.store(id.0, Relaxed);
    }

    /// Stops all writing for good, and returns `cause` for the caller to pass on.
    pub fn fail(&self, cause: Error) -> Error {
        let message = format!("writes have stopped until the database is reopened: {cause}");
        let kind = match cause.kind() {
            // No space promises that a retry can work.
            ErrorKind::NoSpace => ErrorKind::Io,
            kind => kind,
        };
        let failure = self.failure.get_or_init(|| Error::new(kind, message)).clone();
        self.janitor.wake();
        failure
    }

    /// What failed the sync may fail this too, so it is tried again on release.
    fn note_failed_sync(&self) {
        self.owes_failed_sync_note.store(self.write(name::FAILED_SYNC, &[]).is_err(), Relaxed);
    }

    /// See [`Directory::capacity`].
    pub fn capacity(&self) -> Result<(usize, usize)> {
        self.call("examine", "", |directory| Ok(directory.capacity()))
    }

    /// Whether its files can say [how much of them is cached](StoredFile::cached_bytes).
    pub fn shows_cache(&self) -> bool {
        let is_told = || Residency::of(self.path.join(name::MANIFEST)).is_ok();
        self.read_mode == ReadMode::Mapped && (!self.is_unlocked || is_told())
    }

    pub fn has(&self, wanted: &str) -> Result<bool> {
        Ok(self.list()?.iter().any(|name| name == wanted))
    }

    /// The error that stopped writing, if one has.
    #[inline]
    pub fn check_sound(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Runs one call on the directory, naming `name` and `action` in its error.
    fn call<T>(
        &self,
        action: &str,
        name: &str,
        call: impl FnOnce(&dyn Directory) -> io::Result<T>,
    ) -> Result<T> {
        let directory = self.directory.read();
        call(directory.as_deref().ok_or_else(Error::closed)?).map_err(|cause| {
            let path = if name.is_empty() { self.path.clone() } else { self.path.join(name) };
            match (action, cause.kind()) {
                ("open" | "read", io::ErrorKind::NotFound) => {
                    Error::corrupt(&path, "the file is missing")
                }
                _ => Error::io(action, &path, cause),
            }
        })
    }

    pub fn list(&self) -> Result<Vec<String>> {
        self.call("list", "", |directory| directory.list())
    }

    pub fn sync(&self) -> Result<()> {
        self.call("sync", "", |directory| directory.sync()).map_err(|error| self.fail(error))
    }

    pub fn sync_parent(&self) -> Result<()> {
        self.call("sync the parent of", "", |directory| directory.sync_parent())
    }

    /// The whole of a small file.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        self.call("read", name, |directory| {
            let file = directory.open(name, Access::Read)?;
            let mut bytes = vec![0; file.size()?];
            file.read_at(&mut bytes, 0).map(|()| bytes)
        })
    }

    /// Writes the whole of a small file, without a sync.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.call("write", name, |directory| directory.create(name)?.write_at(bytes, 0))
    }

    /// An empty file, which the caller must let go of before the folder is released.
    pub fn create_empty(&self, name: &str) -> Result<Box<dyn File>> {
        self.call("create", name, |directory| directory.create(name))
    }

    /// Durably writes a file of any size, from the pieces that `fill` gives.
    pub fn write_pieces(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let (file, mut size) = (self.spending(0, || self.create_empty(name))?, 0);
        fill(&mut |piece| {
            let write = || self.call("write", name, |_| file.write_at(piece, size));
            self.spending(piece.len(), write).map(|()| size += piece.len())
        })?;
        self.call("sync", name, |_| file.sync()).and_then(|()| self.sync())
    }

    /// Replaces the file `name` atomically and durably. Files created before are durably in the
    /// directory first, so the new contents may name them.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.spending(bytes.len(), || {
            self.call("write", name::DRAFT, |directory| {
                let draft = directory.create(name::DRAFT)?;
                draft.write_at(bytes, 0)?;
                draft.sync()
            })
        })?;
        self.sync()?;
        self.adopt_draft(name).map_err(|error| self.fail(error))?;
        self.sync()
    }

    fn adopt_draft(&self, name: &str) -> Result<()> {
        self.call("replace", name, |directory| directory.rename(name::DRAFT, name))
    }

    /// Removes a file, if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.call("remove", name, |directory| match directory.remove(name) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        })
    }

    /// Makes a new, empty file. It is removed when dropped, unless it is first
    /// [kept](StoredFile::set_kept).
    pub fn create_file(self: &Arc<Self>, kind: FileKind, database: Salt) -> Result<WritableFile> {
        let id = self.next_id.try_update(Relaxed, Relaxed, |id| id.checked_add(1));
        let id = id.map_err(|_| Error::new(ErrorKind::Unsupported, "file numbers have run out"))?;
        let name = FileName { kind, id: FileId(id) };
        let text = name.to_string();
        let create = || self.call("create", &text, |directory| directory.create(&text));
        let file = self.spending(0, create)?;
        let origin = Origin { database, opening: self.opening() };
        Ok(WritableFile::new(Arc::new(StoredFile::new(self.clone(), name, origin)), file))
    }

    /// Opens a file that the manifest names.
    pub fn open_file(self: &Arc<Self>, name: FileName, origin: Origin) -> Result<Arc<StoredFile>> {
        let stored = self.kept_file(name, origin);
        let file = self.open_numbered(name, Access::Read)?;
        stored.make_readable(&*file)?;
        if self.is_unlocked && self.read_mode == ReadMode::Pread {
            self.descriptors.pin(name.id, file);
        }
        Ok(stored)
    }

    /// As `open_file`, but a missing file is taken for an empty one.
    pub fn salvage_file(
        self: &Arc<Self>,
        name: FileName,
        origin: Origin,
    ) -> Result<Arc<StoredFile>> {
        match self.open_file(name, origin) {
            Err(error) if error.kind() == ErrorKind::Corrupt => Ok(self.kept_file(name, origin)),
            file => file,
        }
    }

    fn kept_file(self: &Arc<Self>, name: FileName, origin: Origin) -> Arc<StoredFile> {
        let stored = StoredFile::new(self.clone(), name, origin);
        stored.set_kept(true);
        Arc::new(stored)
    }

    fn open_numbered(&self, name: FileName, access: Access) -> Result<Box<dyn File>> {
        let name = name.to_string();
        self.call("open", &name, |directory| directory.open(&name, access))
    }

    fn discard(&self, name: FileName, mapping: Option<Mapping>) {
        if self.directory.read().is_some() {
            self.trash.lock().push((name, mapping));
            self.janitor.wake();
        }
    }

    /// Removes the files that nothing uses any more. After a failure it is not known which
    /// manifest is on disk, so they stay for the next open to judge.
    pub fn empty_trash(&self) -> Result<()> {
        self.empty_trash_with(drop)
    }

    /// Tells `removed` how long each file took.
    pub fn empty_trash_with(&self, removed: impl Fn(Duration)) -> Result<()> {
        self.check_sound()?;
        while let Some((name, mapping)) = { self.trash.lock().pop() } {
            let start = Instant::now();
            self.descriptors.close(name.id);
            self.remove(&name.to_string())?;
            drop(mapping);
            self.refill_reserve_if_lent();
            removed(start.elapsed());
        }
        Ok(())
    }

    /// Unlocks the directory and closes every descriptor. Mappings stay valid.
    pub fn release(&self) {
        if self.owes_failed_sync_note.load(Relaxed) {
            self.note_failed_sync();
        }
        if let Some(directory) = self.directory.write().take() {
            directory.unlock();
        }
        self.trash.lock().clear();
        self.close_descriptors();
    }

    pub fn close_descriptors(&self) {
        self.descriptors.close_unpinned();
        self.descriptors.close_pinned();
    }
}

fn no_database(path: &Path) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no database in {path:?}"))
}
