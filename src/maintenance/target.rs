//! A folder that a backup or a repair reads or fills, without running a database in it.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use crate::disk::Access;
use crate::folder::{Folder, name};
use crate::resources::Pool;
use crate::{Options, ReadMode, Result};

/// It is locked until it is dropped.
pub struct Target(Arc<Folder>);

impl Target {
    /// Its files are not mapped, so that a media error in one is an error.
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        let no_janitor = Pool::new("").job();
        let lock = if options.read_only { Access::Read } else { Access::Write };
        Folder::open(path, &options.read_mode(ReadMode::Pread), Some(lock), no_janitor).map(Self)
    }

    /// If the folder is empty or holds only an unfinished attempt, leaves it empty and marked as
    /// unfinished. Returns whether it did.
    pub fn start_afresh(&self) -> Result<bool> {
        let names = self.list()?;
        let has = |wanted| names.iter().any(|name| name == wanted);
        let is_unfinished = has(name::UNFINISHED);
        if !has(name::MANIFEST) {
            self.refuse_foreign(&names)?;
        }
        if !is_unfinished {
            if names.iter().any(|name| name::is_ours(name)) {
                return Ok(false);
            }
            self.write(name::UNFINISHED, &[])?;
        }
        self.remove_ours(names)?;
        self.sync_parent().map(|()| true)
    }

    /// Durably removes those of `names` that are a database's, but for the mark.
    pub fn remove_ours(&self, mut names: Vec<String>) -> Result<()> {
        names.retain(|name| name::is_ours(name) && name != name::UNFINISHED);
        names.iter().try_for_each(|name| self.remove(name))?;
        self.sync()?;
        Ok(())
    }

    /// Lets the folder be opened. All else in it must be durable.
    pub fn finish(&self) -> Result<()> {
        self.remove(name::UNFINISHED)?;
        self.sync()
    }
}

impl Deref for Target {
    type Target = Arc<Folder>;

    fn deref(&self) -> &Arc<Folder> {
        &self.0
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.0.release();
    }
}
