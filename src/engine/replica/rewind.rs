//! Sets aside the commits that a new primary lacks.
//!
//! They are copied to a file and zeroed in the log, and the deltas are built again without them. No
//! segment is cut, since a reader may have it mapped. No checkpoint is made either, since the commits
//! that stay may not be confirmed yet, and may have to go in turn.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

use super::Engine;
use crate::feed::{Walk, give_out};
use crate::folder::name;
use crate::id::Sequence;
use crate::log::OpCursor;
use crate::{Error, ErrorKind, Level, Result};

const PIECE_BYTES: usize = 1 << 20;

impl Engine {
    /// Makes `kept` the last commit of a backup whose latest epoch is `epoch`.
    pub(super) fn rewind(&self, kept: Sequence, epoch: u64) -> Result<()> {
        let (last, visible) = (self.last_logged()?, self.visible.load(Acquire));
        if kept < visible {
            return Err(Error::new(
                ErrorKind::Diverged,
                format!(
                    "the backup has confirmed commits up to {visible}, but shares only those up to {kept} with the primary"
                ),
            ));
        }
        let file = format!("{}{epoch}-{}-{last}.jsonl", name::SET_ASIDE, kept + 1);
        self.with_reserve(&mut *self.lock_index_work()?, |_| {
            self.write_changes(&file, kept, last)
        })?;
        self.forget_after(kept)?;
        let message = format!(
            "commits {} to {last} were not confirmed here, and the primary lacks them; they are set aside in {:?}",
            kept + 1,
            self.folder.path().join(file)
        );
        self.events.emit(Level::Warn, &message);
        Ok(())
    }

    fn write_changes(&self, file: &str, after: Sequence, last: Sequence) -> Result<()> {
        let (version, mut lines) = (self.with_version(|it| Ok(it.clone()))?, Vec::new());
        self.folder.write_pieces(file, |write| {
            Walk::after(after).advance(&version, last, |segment, frame| {
                let mut cursor = OpCursor::default();
                while !give_out(&version, (segment, frame), &mut cursor, &mut |entry| {
                    let has_room = lines.len() < PIECE_BYTES;
                    if has_room {
                        serde_json::to_writer(&mut lines, &entry).expect("a vector takes any JSON");
                        lines.push(b'\n');
                    }
                    has_room
                })? {
                    write(&lines)?;
                    lines.clear();
                }
                Ok(true)
            })?;
            write(&lines)
        })
    }

    fn forget_after(&self, kept: Sequence) -> Result<()> {
        // A job that began before a demotion may still be reading those commits.
        let _jobs = (self.expiring.lock(), self.filtering.lock());
        let _work = self.lock_index_work()?;
        self.seal_log_now()?;
        self.sync_log_and_mark()?;
        let manifest = self.with_manifest(|manifest| Ok(manifest.clone()))?;
        let (mut head, replay) = self.replay(&manifest, &Arc::default(), kept)?;

        let _syncing = self.await_leader();
        self.with_writer(|writer| {
            self.replica.rewinds.fetch_add(1, SeqCst);
            replay.erase_rest().map_err(|error| self.folder.fail(error))?;
            head.supplant(&writer.head);
            head.retract_dropped();
            self.durable.store(kept, Release);
            writer.last_synced_commit = 0;
            self.jobs.index.wake();
            Ok(std::mem::replace(&mut writer.head, head))
        })
        .map(drop)
    }

    /// How many times commits have been set aside. A [capture](Self::capture) does not outlast that.
    pub fn rewinds(&self) -> u64 {
        self.replica.rewinds.load(SeqCst)
    }
}
