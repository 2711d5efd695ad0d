//! A numbered file as its readers see it.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use parking_lot::Mutex;

use super::window::Window;
use super::{FileKind, FileName, Folder, warmth};
use crate::checksum::Salt;
use crate::disk::{self, Access, File, Mapping};
use crate::id::{FileId, IdMap};
use crate::{Error, ErrorKind, ReadMode, Result};

pub type Files = IdMap<FileId, Arc<StoredFile>>;

/// Who made a file. Copies of a database that have gone their own ways give the same ids to
/// different files, so only an id and an origin together say what a file holds.
#[derive(Clone, Copy)]
pub struct Origin {
    pub database: Salt,
    /// Drawn at random each time that the database is opened.
    pub opening: u32,
}

/// A file that stays on disk for as long as the manifest names it or anything holds it.
pub struct StoredFile {
    mapping: OnceLock<Mapping>,
    /// Present in a copy [without a mapping](Self::without_mapping).
    window: OnceLock<Box<Mutex<Window>>>,
    size: AtomicUsize,
    warmed_bytes: AtomicUsize,
    salt: Salt,
    name: FileName,
    origin: Origin,
    kept: AtomicBool,
    pub(super) folder: Arc<Folder>,
}

impl StoredFile {
    pub(super) fn new(folder: Arc<Folder>, name: FileName, origin: Origin) -> Self {
        let (mapping, window, size, warmed_bytes, kept) = Default::default();
        let salt = origin.database.with(name.id.0.into());
        Self { mapping, window, size, warmed_bytes, salt, name, origin, kept, folder }
    }

    /// Takes the size from `file`, and maps it unless reads use `pread`.
    pub(super) fn make_readable(&self, file: &dyn File) -> Result<()> {
        let size = file.size().map_err(|cause| self.io_error("examine", cause))?;
        self.set_size(size);
        if self.folder.read_mode == ReadMode::Mapped && size > 0 {
            let mapping = file.map(size, Access::Read);
            let _ = self.mapping.set(mapping.map_err(|cause| self.io_error("map", cause))?);
        }
        Ok(())
    }

    pub fn name(&self) -> FileName {
        self.name
    }

    pub fn origin(&self) -> Origin {
        self.origin
    }

    #[inline]
    pub fn id(&self) -> FileId {
        self.name.id
    }

    #[inline]
    pub fn salt(&self) -> Salt {
        self.salt
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size.load(Relaxed)
    }

    /// Says how much of the file counts. That changes nothing on disk.
    pub fn set_size(&self, size: usize) {
        self.size.store(size, Relaxed);
    }

    /// Says whether the manifest on disk names this file.
    pub fn set_kept(&self, kept: bool) {
        self.kept.store(kept, Relaxed);
    }

    /// The bytes at `offset`: in place if the file is mapped, or else a copy.
    #[inline(always)]
    pub fn read(&self, offset: usize, len: usize) -> Result<Cow<'_, [u8]>> {
        match self.mapped(offset, len) {
            Some(bytes) => Ok(Cow::Borrowed(bytes)),
            None => self.pread(offset, len).map(Cow::Owned),
        }
    }

    /// The bytes at `offset`, if the file is mapped and holds them.
    #[inline]
    pub fn mapped(&self, offset: usize, len: usize) -> Option<&[u8]> {
        self.mapping.get()?.get(offset, len)
    }

    #[inline(never)]
    pub(super) fn pread(&self, offset: usize, len: usize) -> Result<Vec<u8>> {
        let read = |offset, len| self.read_exactly(offset, len);
        match self.window.get() {
            Some(window) => window.lock().read((offset, len), self.size(), read),
            None => read(offset, len),
        }
    }

    fn read_exactly(&self, offset: usize, len: usize) -> Result<Vec<u8>> {
        let too_short = || self.corrupt(format_args!("it ends before offset {}", offset + len));
        if offset + len > self.size() {
            return Err(too_short());
        }
        let file = match (self.folder.descriptor(self.name), self.mapped(offset, len)) {
            (Err(error), Some(bytes)) if self.is_removed_by_writer(&error) => {
                return Ok(bytes.into());
            }
            (file, _) => file?,
        };
        let mut bytes = vec![0; len];
        match file.read_at(&mut bytes, offset) {
            Ok(()) => Ok(bytes),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(too_short()),
            Err(cause) => Err(self.io_error("read", cause)),
        }
    }

    /// Starts moving a range that will soon be read towards the processor: from memory, or from
    /// the disk if this thread's reads have lately missed the page cache.
    #[inline]
    pub fn prefetch(&self, offset: usize, len: usize) {
        disk::prefetch(self.locate(offset, len));
    }

    /// As `prefetch`, but it leaves the part from memory to the caller, and returns the bytes for that.
    #[inline]
    pub fn locate(&self, offset: usize, len: usize) -> &[u8] {
        /// Past this the processor's own prefetcher has caught on.
        const LEAD_BYTES: usize = 1280;
        /// One fault for each page of a long read would cost far more than the advice does.
        const LONG_READ_BYTES: usize = 256 << 10;
        let Some(mapping) = self.mapping.get() else { return &[] };
        if warmth::is_cold(len >= LONG_READ_BYTES, || mapping.is_resident(offset + len / 2)) {
            mapping.read_ahead(offset, len);
            self.warm_index(mapping);
        }
        mapping.get(offset, len.min(LEAD_BYTES)).unwrap_or_default()
    }

    /// A lookup in a cold index waits for the disk three times, and in a cached one once. So each
    /// cold read brings in another piece of an index file, until it has been through all of it. A
    /// piece takes the disk about as long as a small read does.
    #[cold]
    fn warm_index(&self, mapping: &Mapping) {
        const PIECE_BYTES: usize = 64 << 10;
        if self.name.kind == FileKind::Index && self.warmed_bytes.load(Relaxed) < self.size() {
            mapping.read_ahead(self.warmed_bytes.fetch_add(PIECE_BYTES, Relaxed), PIECE_BYTES);
        }
    }

    /// For a reader that walks forward and is at `offset`: reads ahead on the disk, unless that
    /// seems to be cached. `next` is where it should look again, and starts as the first offset.
    #[inline]
    pub fn keep_ahead(&self, offset: usize, next: &mut usize) {
        const STRIDE_BYTES: usize = 2 << 20;
        let Some(mapping) = self.mapping.get().filter(|_| offset >= *next) else { return };
        *next = offset + STRIDE_BYTES;
        if !mapping.is_resident(offset) || !mapping.is_resident(*next) {
            mapping.read_ahead(offset, 2 * STRIDE_BYTES);
        }
    }

    /// Checks that the folder still has the whole file. A mapping would not show that it is gone.
    pub fn check_presence(&self) -> Result<()> {
        let file = match self.folder.open_numbered(self.name, Access::Read) {
            Err(error) if self.is_removed_by_writer(&error) => return Ok(()),
            file => file?,
        };
        match file.size().map_err(|cause| self.io_error("examine", cause))? {
            size if size < self.size() => {
                Err(self.corrupt(format_args!("it ends at offset {size}")))
            }
            _ => Ok(()),
        }
    }

    /// Whether `error`, from opening the file again, only says that a writer has no more use for it.
    fn is_removed_by_writer(&self, error: &Error) -> bool {
        self.folder.is_unlocked && error.kind() == ErrorKind::Corrupt
    }

    /// For a segment whose end a writer may cut off at any time, which under a mapping would raise
    /// a signal. Takes its present size, and returns the same file without a mapping.
    pub fn without_mapping(&self) -> Result<Arc<Self>> {
        self.folder.descriptors.pin(self.id(), self.folder.open_numbered(self.name, Access::Read)?);
        self.follow_truncation()?;
        let twin = self.folder.kept_file(self.name, self.origin);
        twin.set_size(self.size());
        twin.window.get_or_init(Box::default);
        Ok(twin)
    }

    /// Takes the file's size, if that has become less.
    pub fn follow_truncation(&self) -> Result<()> {
        let size = self.folder.descriptor(self.name)?.size();
        self.set_size(size.map_err(|cause| self.io_error("examine", cause))?.min(self.size()));
        Ok(())
    }

    /// How much of it is in the page cache, judged from evenly spaced windows if it is large.
    pub fn cached_bytes(&self) -> usize {
        const WINDOWS: usize = 16;
        const WINDOW_BYTES: usize = 256 << 10;
        let (Some(mapping), size) = (self.mapping.get(), self.size()) else { return 0 };
        let stride = (size / WINDOWS).next_multiple_of(WINDOW_BYTES).max(WINDOW_BYTES);
        let scaled = |start: usize| {
            let (window, stretch) = (WINDOW_BYTES.min(size - start), stride.min(size - start));
            mapping.resident_bytes(start..start + window) * stretch / window
        };
        (0..size).step_by(stride).map(scaled).sum()
    }

    fn path(&self) -> PathBuf {
        self.folder.path.join(self.name.to_string())
    }

    #[cold]
    pub fn corrupt(&self, detail: impl fmt::Display) -> Error {
        Error::corrupt(&self.path(), detail)
    }

    #[cold]
    pub(super) fn io_error(&self, action: &str, cause: io::Error) -> Error {
        Error::io(action, &self.path(), cause)
    }
}

impl Drop for StoredFile {
    fn drop(&mut self) {
        if !*self.kept.get_mut() {
            self.folder.discard(self.name, self.mapping.take());
        }
    }
}
