//! Sets aside the commits that a new primary lacks.
//!
//! They are copied to a file, the deltas are built again without them, and a checkpoint moves the
//! replay start past them. So no segment is cut under a reader, and one manifest makes the change.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::Engine;
use crate::delta::Need;
use crate::feed::{Walk, give_out};
use crate::folder::name;
use crate::id::Sequence;
use crate::index::policy::Pace;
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
        let file = format!("{}{epoch}-{}.jsonl", name::SET_ASIDE, kept + 1);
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
        let mut work = self.lock_index_work()?;
        self.seal_log_now()?;
        self.sync_log_and_mark()?;
        let manifest = self.with_manifest(|manifest| Ok(manifest.clone()))?;
        let (mut head, _) = self.replay(&manifest, &Arc::default(), kept)?;

        let syncing = self.await_leader();
        let old = self.with_writer(|writer| {
            head.freeze(writer.tail.point_after(kept), Need::default())?;
            head.supplant(&writer.head);
            head.retract_dropped();
            self.durable.store(kept, Release);
            writer.last_synced_commit = 0;
            Ok(std::mem::replace(&mut writer.head, head))
        })?;
        drop((syncing, old));

        // Until this is done, recovery would take the old commits for those that come next.
        let checkpointed = self.with_reserve(&mut work, |work| {
            while let Some(frozen) = self.with_writer(|it| Ok(it.head.frozen.front().cloned()))? {
                self.absorb(work, frozen, Pace::Busy)?;
            }
            Ok(())
        });
        checkpointed.map_err(|error| self.folder.fail(error))
    }
}
