//! The descriptors that are kept for files that are read without a mapping.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{FileName, Folder};
use crate::disk::{Access, File};
use crate::id::FileId;
use crate::{ErrorKind, Result};

const SLOTS: usize = 128;

type Slot = Mutex<Option<(FileId, Arc<dyn File>)>>;

pub struct Descriptors([Slot; SLOTS]);

impl Descriptors {
    pub fn new() -> Self {
        Self([const { Mutex::new(None) }; SLOTS])
    }

    fn slot(&self, id: FileId) -> &Slot {
        &self.0[id.0 as usize % SLOTS]
    }

    pub fn close(&self, id: FileId) {
        self.slot(id).lock().take_if(|(own, _)| *own == id);
    }

    pub fn close_all(&self) {
        self.0.iter().for_each(|slot| drop(slot.lock().take()));
    }
}

impl Folder {
    pub(super) fn descriptor(&self, name: FileName) -> Result<Arc<dyn File>> {
        match self.kept_descriptor(name) {
            // The kept ones may be what has used up the process's limit.
            Err(error) if error.kind() == ErrorKind::Io => {
                self.descriptors.close_all();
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
                let file = self.open_numbered(name, Access::Read)?.into();
                Ok(slot.insert((name.id, file)).1.clone())
            }
        }
    }
}
