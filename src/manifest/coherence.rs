//! What the engine takes for granted of a manifest. Its checksum shows only that it is as some
//! program wrote it.

use std::collections::HashSet;

use super::Manifest;
use crate::folder::FileKind;
use crate::id::{FileId, LAST_SEQUENCE};
use crate::limits;
use crate::log::{Contents, LogPoint};
use crate::space::{CONSUMERS, DEADLINES, FIRST_USER_SPACE};

impl Manifest {
    pub(super) fn is_coherent(&self, next_file: FileId) -> bool {
        self.has_coherent_files(next_file) && self.has_coherent_log() && self.has_coherent_spaces()
    }

    fn has_coherent_files(&self, next_file: FileId) -> bool {
        (FileId(1)..=next_file).contains(&self.replay_from.segment)
            && self.files().keys().all(|&id| id < next_file)
            && self.runs().all(|run| run.file().name().kind == FileKind::Index)
            && self.segments.values().all(|segment| segment.file.name().kind != FileKind::Index)
    }

    /// The segments' commits are in order, and come before the replay start.
    fn has_coherent_log(&self) -> bool {
        let (start, mut latest) = (self.replay_from, 0);
        let is_in_order = self.segments.values().all(|segment| {
            let (Contents { first, last, last_change, .. }, file) =
                (&*segment.contents, &segment.file);
            let may_have_commits = file.name().kind == FileKind::Log && file.id() <= start.segment;
            [first, last, last_change] == [&0; 3]
                || may_have_commits
                    && std::mem::replace(&mut latest, *last) < *first
                    && first.max(last_change) <= last
        });
        is_in_order
            && latest.max(self.forgotten_through) <= start.sequence
            && start.sequence <= LAST_SEQUENCE
            && start.offset >= LogPoint::FIRST_OFFSET
    }

    fn has_coherent_spaces(&self) -> bool {
        let mut names = HashSet::new();
        [DEADLINES, CONSUMERS].iter().all(|id| self.spaces.contains_key(id))
            && self.spaces.keys().all(|&id| id < self.next_space)
            && (self.spaces.range(FIRST_USER_SPACE..)).all(|(_, space)| {
                limits::check_name(&space.name).is_ok() && names.insert(&space.name)
            })
    }
}
