//! Moves rows whose time has come to the outbox.

use std::sync::atomic::Ordering::SeqCst;

use super::Table;
use super::bundle::Bundle;
use super::edit::Edit;
use super::layout::{self, LAST_EVENT, Layout, NEVER};
use super::store::{Store, check_writable};
use super::write::parse_stored;
use crate::{Durability, Error, ErrorKind, KeyRange, Result};

/// The most that one commit expires.
const STEP_ROWS: usize = 1024;
const STEP_BYTES: usize = 1 << 20;

/// How far the deadlines have been swept.
#[derive(Default)]
pub struct Progress {
    /// No entry lies before this, but for those that `Store::new_deadline` tells of. Starting here
    /// saves stepping over deleted ones again.
    resume: Vec<u8>,
}

impl Table {
    /// Removes now the rows that are due, and the events that need not be kept. This also happens
    /// by itself.
    pub fn expire(&self) -> Result<()> {
        check_writable(self.db())?;
        let (store, now) = (&self.store, self.store.now()?);
        let mut swept = Ok(now);
        while swept.as_ref().is_ok_and(|&next| next <= now) {
            swept = store.write(|layout| store.sweep(layout, now));
        }
        // On a full disk, this may be what lets the next sweep succeed.
        let trimmed = store.write(|layout| store.trim(layout, now));
        swept.and(trimmed)
    }
}

impl Store {
    /// Expires some rows that are due at `now`, and returns the next deadline.
    pub fn sweep(&self, layout: &Layout, now: i64) -> Result<i64> {
        let Progress { resume } = &mut *self.progress.lock();
        let passed = self.passed.load(SeqCst);
        let new = layout::stamp(self.new_deadline.swap(NEVER, SeqCst), &[]);
        if resume.is_empty() || new < *resume {
            *resume = new;
        }
        if layout::unstamp(resume)?.0 <= now {
            let (mut due, mut next) = (Vec::new(), layout::stamp(NEVER, &[]));
            let range = KeyRange { lower: resume.clone(), upper: None };
            let mut entries = layout.deadlines.iter(range)?.keys_only();
            while let Some((entry, _)) = entries.next()? {
                if due.len() == STEP_ROWS || layout::unstamp(entry)?.0 > now {
                    next = entry.into();
                    break;
                }
                due.push(entry.to_vec());
            }
            drop(entries);
            // A damaged row stays as it is, and must not hold up the others.
            let done = self.expire_rows(layout, &due, |damage| {
                log::error!(target: "neap", "a row of {:?} cannot expire: {damage}", self.name);
                Ok(())
            })?;
            *resume = due.into_iter().nth(done).unwrap_or(next);
        }
        let next = layout::unstamp(resume)?.0;
        if next > passed {
            // So that a time which was wrongly far ahead does not stay.
            let _ = self.passed.compare_exchange(passed, i64::MIN, SeqCst, SeqCst);
        }
        Ok(next)
    }

    /// Expires, in one commit, the first few rows that still have these entries among the
    /// deadlines. Returns how many entries it has dealt with.
    pub fn expire_rows(
        &self,
        layout: &Layout,
        entries: &[Vec<u8>],
        on_damage: impl Fn(Error) -> Result<()>,
    ) -> Result<usize> {
        let _outbox = self.outbox.lock();
        check_writable(&self.db)?;
        let (now, last_id) = (self.now()?, layout.number(LAST_EVENT)?);
        loop {
            let (mut edit, mut id, mut done) = (Edit::new(layout), last_id, 0);
            let mut bundle = Bundle::new(now);
            while done < entries.len() && edit.batch.size_bytes() < STEP_BYTES {
                match draft_removal(layout, &entries[done], &mut edit, &mut bundle) {
                    Ok(is_drafted) => id += u64::from(is_drafted),
                    Err(error) if error.kind() == ErrorKind::Corrupt => on_damage(error)?,
                    Err(error) => return Err(error),
                }
                done += 1;
                if bundle.is_full() {
                    bundle.store(layout, id, &mut edit.batch)?;
                }
            }
            if id == last_id {
                return Ok(done);
            }
            bundle.store(layout, id, &mut edit.batch)?;
            edit.batch.put(&layout.own, LAST_EVENT, id.to_le_bytes())?;
            // Whoever reads the events syncs them first.
            match self.db.commit_with(&edit.finish()?, Durability::Buffered) {
                Err(error) if error.kind() == ErrorKind::Conflict => continue,
                committed => committed?,
            };
            self.news.notify(usize::MAX);
            self.trim_later(now, layout.definition.event_ttl_ms);
            return Ok(done);
        }
    }
}

/// Returns false if the row has been refreshed or removed since it had that `entry`.
fn draft_removal(
    layout: &Layout,
    entry: &[u8],
    edit: &mut Edit<'_>,
    bundle: &mut Bundle,
) -> Result<bool> {
    let (due_at, key) = layout::unstamp(entry)?;
    let draft = |stored: &[u8]| {
        let (deadline, json) = layout::stamped_json(stored)?;
        if deadline == due_at {
            edit.delete(key, (deadline, &parse_stored(json)?))?;
            edit.require(key, Some(stored))?;
            bundle.push(json);
        }
        Ok(deadline == due_at)
    };
    layout.rows.get_with(key, draft)?.unwrap_or(Ok(false))
}
