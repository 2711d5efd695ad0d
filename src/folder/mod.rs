//! The database's directory, and the numbered files in it.

mod name;
mod output;
mod stored;
mod warmth;
mod writable;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

pub use name::{FileKind, FileName};
pub use output::Output;
pub use stored::{Files, StoredFile};
pub use warmth::reads_are_cold;
pub use writable::WritableFile;

use crate::checksum::Salt;
use crate::disk::{Access, Directory, File, Mapping};
use crate::id::FileId;
use crate::resources::Job;
use crate::{Error, ErrorKind, ReadMode, Result};

/// An empty file that says that a sync of the log has failed. The kernel may then go on caching
/// bytes that never reached the disk, and count them as written. Only a restart of the machine ends
/// that, so this file need not be durable.
pub const FAILED_SYNC_NAME: &str = "SYNC-FAILED";

/// How many descriptors are kept for files that are read without a mapping.
const KEPT_DESCRIPTORS: usize = 128;

pub struct Folder {
    path: PathBuf,
    /// `None` once released: nothing may touch the directory without holding its lock.
    directory: RwLock<Option<Box<dyn Directory>>>,
    read_mode: ReadMode,
    next_id: AtomicU32,
    descriptors: [Mutex<Option<Descriptor>>; KEPT_DESCRIPTORS],
    /// Files that nothing uses any more. Removing one takes a while, so the reader that let go
    /// of it last leaves that to `janitor`.
    trash: Mutex<Vec<(FileName, Option<Mapping>)>>,
    janitor: Job,
    /// The first failure after which what is on disk is unknown.
    failure: OnceLock<Error>,
}

type Descriptor = (FileId, Arc<dyn File>);

impl Folder {
    pub fn new(
        path: &Path,
        directory: Box<dyn Directory>,
        read_mode: ReadMode,
        janitor: Job,
    ) -> Arc<Self> {
        Arc::new(Self {
            path: path.into(),
            directory: RwLock::new(Some(directory)),
            read_mode,
            next_id: AtomicU32::new(1),
            descriptors: [const { Mutex::new(None) }; KEPT_DESCRIPTORS],
            trash: Mutex::default(),
            janitor,
            failure: OnceLock::new(),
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

    fn note_failed_sync(&self) {
        let _ =
            self.call("create", FAILED_SYNC_NAME, |directory| directory.create(FAILED_SYNC_NAME));
    }

    pub fn has_failed_sync(&self) -> Result<bool> {
        Ok(self.list()?.iter().any(|name| name == FAILED_SYNC_NAME))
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
        let directory = self.directory.read_recursive();
        call(directory.as_deref().ok_or_else(Error::closed)?).map_err(|cause| {
            let path = if name.is_empty() { self.path.clone() } else { self.path.join(name) };
            match (action, cause.kind()) {
                ("open", io::ErrorKind::NotFound) => Error::corrupt(&path, "the file is missing"),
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

    /// Replaces the file `name` atomically and durably, by way of `draft`. Files created before
    /// are durably in the directory first, so the new contents may name them.
    pub fn replace(&self, name: &str, draft: &str, bytes: &[u8]) -> Result<()> {
        self.check_sound()?;
        self.call("write", draft, |directory| {
            let file = directory.create(draft)?;
            file.write_at(bytes, 0)?;
            file.sync()
        })?;
        self.sync()?;
        self.call("replace", name, |directory| directory.rename(draft, name))
            .map_err(|error| self.fail(error))?;
        self.sync()
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.call("remove", name, |directory| directory.remove(name))
    }

    /// Makes a new, empty file. It is removed when dropped, unless it is first
    /// [kept](StoredFile::set_kept).
    pub fn create_file(self: &Arc<Self>, kind: FileKind, salt: Salt) -> Result<WritableFile> {
        let id = self.next_id.fetch_update(Relaxed, Relaxed, |id| id.checked_add(1));
        let id = id.map_err(|_| Error::new(ErrorKind::Unsupported, "file numbers have run out"))?;
        let name = FileName { kind, id: FileId(id) };
        let text = name.to_string();
        let file = self.call("create", &text, |directory| directory.create(&text))?;
        Ok(WritableFile::new(Arc::new(StoredFile::new(self.clone(), name, salt)), file))
    }

    /// Opens a file that the manifest names.
    pub fn open_file(self: &Arc<Self>, name: FileName, salt: Salt) -> Result<Arc<StoredFile>> {
        let stored = StoredFile::new(self.clone(), name, salt);
        stored.set_kept(true);
        stored.make_readable(&*self.open(name, Access::Read)?)?;
        Ok(Arc::new(stored))
    }

    fn open(&self, name: FileName, access: Access) -> Result<Box<dyn File>> {
        let name = name.to_string();
        self.call("open", &name, |directory| directory.open(&name, access))
    }

    fn descriptor_slot(&self, id: FileId) -> &Mutex<Option<Descriptor>> {
        &self.descriptors[id.0 as usize % KEPT_DESCRIPTORS]
    }

    fn descriptor(&self, name: FileName) -> Result<Arc<dyn File>> {
        let mut slot = self.descriptor_slot(name.id).lock();
        match &*slot {
            Some((id, file)) if *id == name.id => Ok(file.clone()),
            _ => Ok(slot.insert((name.id, self.open(name, Access::Read)?.into())).1.clone()),
        }
    }

    fn discard(&self, name: FileName, mapping: Option<Mapping>) {
        if self.directory.read_recursive().is_some() {
            self.trash.lock().push((name, mapping));
            self.janitor.wake();
        }
    }

    /// Removes the files that nothing uses any more. After a failure it is not known which
    /// manifest is on disk, so they stay for the next open to judge.
    pub fn empty_trash(&self) -> Result<()> {
        self.check_sound()?;
        while let Some((name, _mapping)) = { self.trash.lock().pop() } {
            self.descriptor_slot(name.id).lock().take_if(|(id, _)| *id == name.id);
            self.remove(&name.to_string())?;
        }
        Ok(())
    }

    /// Unlocks the directory and closes every descriptor. Mappings stay valid.
    pub fn release(&self) {
        if let Some(directory) = self.directory.write().take() {
            directory.unlock();
        }
        self.trash.lock().clear();
        for slot in &self.descriptors {
            slot.lock().take();
        }
    }
}
