//! A value that is read where it lies.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::folder::StoredFile;
use crate::log::Place;

/// A verified value. It stays valid whatever becomes of its key or its database, and keeps the
/// disk space of the file that holds it in use.
#[derive(Clone)]
pub struct Pinned(Bytes);

#[derive(Clone)]
enum Bytes {
    Mapped(Arc<StoredFile>, Place),
    Copied(Vec<u8>),
}

impl Pinned {
    pub(super) fn in_log(segment: &Arc<StoredFile>, place: Place) -> Self {
        Self(Bytes::Mapped(segment.clone(), place))
    }

    pub(super) fn copied(bytes: Vec<u8>) -> Self {
        Self(Bytes::Copied(bytes))
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Bytes::Mapped(segment, place) => {
                let bytes = place.bytes();
                segment.mapped(bytes.start, bytes.len()).expect("it was read through this mapping")
            }
            Bytes::Copied(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Pinned {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Pinned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pinned").field("len", &self.len()).finish()
    }
}
