//! The descriptors that are kept for files that are read without a mapping.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{FileName, Folder};
use crate::disk::{Access, File};
use crate::id::{FileId, IdMap};
use crate::{ErrorKind, Result};

const SLOTS: usize = 128;

type Slot = Mutex<Option<(FileId, Arc<dyn File>)>>;

pub struct Descriptors {
    slots: [Slot; SLOTS],
    /// Those that could not be opened again, because a writer may remove their files.
    pinned: Mutex<IdMap<FileId, Arc<dyn File>>>,
}

impl Descriptors {
    pub fn new() -> Self {
        Self { slots: [const { Mutex::new(None) }; SLOTS], pinned: Mutex::default() }
    }

    fn slot(&self, id: FileId) -> &Slot {
        &self.slots[id.0 as usize % SLOTS]
    }

    pub fn close(&self, id: FileId) {
        self.slot(id).lock().take_if(|(own, _)| *own == id);
    }

    pub fn pin(&self, id: FileId, file: Box<dyn File>) {
        self.pinned.lock().insert(id, file.into());
    }

    pub fn close_unpinned(&self) {
        self.slots.iter().for_each(|slot| drop(slot.lock().take()));
    }

    pub fn close_pinned(&self) {
        self.pinned.lock().clear();
    }
}

impl Folder {
    pub(super) fn descriptor(&self, name: FileName) -> Result<Arc<dyn File>> {
        match self.kept_descriptor(name) {
            // The kept ones may be what has used up the process's limit.
            Err(error) if error.kind() == ErrorKind::Io => {
                self.descriptors.close_unpinned();
                self.kept_descriptor(name)
            }
            file => file,
        }
    }

    fn kept_descriptor(&self, name: FileName) -> Result<Arc<dyn File>> {
        let mut slot = self.descriptors.slot(name.id).lock();
        match &*slot {
            Some((id, file)) if *id == name.id => Ok(file.clone()),
            _ => {
                let pinned = self.descriptors.pinned.lock().get(&name.id).cloned();
                let open = || self.open_numbered(name, Access::Read).map(Arc::from);
                let file = pinned.map_or_else(open, Ok)?;
                Ok(slot.insert((name.id, file)).1.clone())
            }
        }
    }
}
