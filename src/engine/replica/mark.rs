//! The confirmed mark on disk, so that a restart does not forget what readers have seen.
//!
//! It is written before they see it, and never synced. A kill keeps it, and a power cut may leave an
//! earlier one or none. That is safe, since every commit up to any mark is durable.

use crate::checksum::Salt;
use crate::disk::File;
use crate::folder::{Folder, name};
use crate::id::Sequence;
use crate::manifest::Manifest;

#[derive(Default)]
pub struct MarkFile(Option<(Box<dyn File>, Salt)>);

impl MarkFile {
    /// Zero unless the replica with this `manifest` has left one.
    pub fn read(folder: &Folder, manifest: &Manifest) -> Sequence {
        let bytes = folder.read(name::CONFIRMED).unwrap_or_default();
        let mark = bytes.first_chunk().map_or(0, |mark| u64::from_le_bytes(*mark));
        if bytes == record(salt(manifest), mark) { mark } else { 0 }
    }

    /// On a full disk it does without.
    pub fn create(folder: &Folder, manifest: &Manifest, mark: Sequence) -> Self {
        let own =
            Self(folder.create_empty(name::CONFIRMED).ok().map(|file| (file, salt(manifest))));
        own.write(mark);
        own
    }

    pub fn write(&self, mark: Sequence) {
        self.0.iter().for_each(|(file, salt)| _ = file.write_at(&record(*salt, mark), 0));
    }
}

fn salt(manifest: &Manifest) -> Salt {
    manifest.salt().with(manifest.standing().node)
}

fn record(salt: Salt, mark: Sequence) -> [u8; 12] {
    let (mut record, mark) = ([0; 12], mark.to_le_bytes());
    record[..8].copy_from_slice(&mark);
    record[8..].copy_from_slice(&salt.check(&mark, 0));
    record
}
