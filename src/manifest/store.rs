//! The manifest's file, and its copy.
//!
//! The copy is for repair. It is removed before the manifest changes and written afterwards, so
//! it needs no sync: it may be missing or torn, but it is never out of date.

use std::sync::Arc;

use super::{Manifest, codec};
use crate::folder::{FileName, Folder, name};
use crate::{Error, ErrorKind, Result};

impl Manifest {
    /// Reads the folder's manifest and opens its files. If the folder is empty, and `create` is
    /// set, it makes a new database there.
    pub fn open(folder: &Arc<Folder>, create: bool) -> Result<Self> {
        let (names, path) = (folder.list()?, folder.path());
        let has = |wanted| names.iter().any(|name| name == wanted);
        let bytes = has(name::MANIFEST).then(|| folder.read(name::MANIFEST)).transpose()?;
        if !bytes.as_ref().is_some_and(|bytes| bytes.starts_with(&codec::MAGIC)) {
            folder.refuse_foreign(&names)?;
        }
        if let Some(bytes) = bytes {
            let open = |name, origin| folder.open_file(name, origin);
            let (manifest, next_file) = Self::decode(&bytes, &path.join(name::MANIFEST), open)?;
            folder.set_next_id(next_file);
            return Ok(manifest);
        }
        if has(name::MANIFEST_COPY) || names.iter().any(|name| FileName::parse(name).is_some()) {
            return Err(Error::corrupt(&path.join(name::MANIFEST), "the file is missing"));
        }
        if !create {
            return Err(folder.no_database());
        }
        let manifest = Self::new(folder.seed());
        folder.sync_parent()?;
        manifest.store(folder)?;
        Ok(manifest)
    }

    /// Reads the manifest in the file `name`. A file that it names but that cannot be opened is
    /// taken for an empty one.
    pub fn salvage(folder: &Arc<Folder>, name: &str) -> Result<Self> {
        let open = |name, origin| folder.salvage_file(name, origin);
        Ok(Self::decode(&folder.read(name)?, &folder.path().join(name), open)?.0)
    }

    /// Checks the file as it is now. Nothing may be replacing it.
    pub fn check_file(folder: &Folder) -> Result<()> {
        let path = folder.path().join(name::MANIFEST);
        codec::checked_body(&folder.read(name::MANIFEST)?, &path).map(drop)
    }

    /// Makes it the manifest of `folder`, durably.
    pub fn store(&self, folder: &Folder) -> Result<()> {
        let bytes = self.encode(folder.next_id());
        folder.check_sound()?;
        folder.remove(name::MANIFEST_COPY)?;
        folder.replace(name::MANIFEST, &bytes)?;
        let _ = folder.write(name::MANIFEST_COPY, &bytes);
        Ok(())
    }

    /// Writes the copy again if a crash or a full disk has left none that is whole.
    pub fn mend_copy(folder: &Folder) -> Result<()> {
        let bytes = folder.read(name::MANIFEST)?;
        match folder.read(name::MANIFEST_COPY) {
            Ok(copy) if copy == bytes => Ok(()),
            _ => match folder.write(name::MANIFEST_COPY, &bytes) {
                Err(error) if error.kind() != ErrorKind::NoSpace => Err(error),
                _ => Ok(()),
            },
        }
    }

    /// Makes `new` the manifest, on disk and then here. Files that it no longer names are removed
    /// once no reader holds them.
    pub fn replace(&mut self, new: Self, folder: &Folder) -> Result<()> {
        let new = Self { backup: None, ..new };
        new.store(folder)?;
        let kept = new.files();
        for file in self.files().values().chain(kept.values()) {
            file.set_kept(kept.contains_key(&file.id()));
        }
        *self = new;
        Ok(())
    }

    /// Removes the files of ours that it does not name: leftovers of a crash, or of readers.
    pub fn sweep(&self, folder: &Folder) -> Result<()> {
        let files = self.files();
        let is_stray = |name: &String| match FileName::parse(name) {
            Some(name) => files.get(&name.id).is_none_or(|file| file.name() != name),
            None => name == name::DRAFT || name == name::FAILED_SYNC,
        };
        folder.list()?.iter().filter(|name| is_stray(name)).try_for_each(|name| folder.remove(name))
    }
}
