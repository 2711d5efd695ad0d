//! Appends lines to the file and indexes them, all or none.
//!
//! The lines first go into the index as an *intent*, then onto the file, and last one commit adds
//! their keys and drops the intent. Each step is synced. So after a crash the intent says exactly
//! which bytes at the file's end are a half-made update, and no others are ever cut off.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering::SeqCst;

use neap::{Batch, Durability, limits};
use neap_lines::{Chunks, Position};
use neap_server::{MAX_DEPTH, Refusal};

use super::indexing::Verdict;
use super::{Catalog, Report, Reporter};
use crate::index::{Intent, State};
use crate::records::{Layout, Mark, lines};
use crate::source::{Stamp, Watch};
use crate::{Error, KeyRule, Result};

const MAX_DOCUMENTS: usize = 1_000_000;
/// Recent keys are folded into the pages when they are this many, and an eighth of those there.
const FOLD_RECORDS: u64 = 100_000;

impl Catalog {
    /// Appends the documents of `body`, whose keys are in `field`. Unpacked, it may have `max_bytes`.
    pub(crate) fn update(
        &self,
        field: String,
        body: &[u8],
        max_bytes: usize,
    ) -> Result<(), Refusal> {
        if !matches!(self.layout, Layout::Lines(_)) || self.source.codec.is_some() {
            return Err(Refusal::bad("only a plain file of lines takes updates"));
        }
        let text = self.documents(&KeyRule::Field(field.clone()), body, max_bytes)?;
        if text.is_empty() {
            return Ok(());
        }
        Ok(self.append(&mut self.state.lock(), Intent { field, text })?)
    }

    /// Checks a body, and returns its documents as clean lines.
    fn documents(&self, rule: &KeyRule, body: &[u8], max_bytes: usize) -> Result<Vec<u8>, Refusal> {
        let (input, mut text) = (neap_lines::unpack(body).map_err(Refusal::bad)?, Vec::new());
        let (mut count, mut has_key) = (0, false);
        for chunk in Chunks::new(input, max_bytes) {
            let chunk = chunk.map_err(Refusal::bad)?;
            if chunk.end().offset > max_bytes as u64 {
                return Err(Refusal::too_large(max_bytes));
            }
            for line in chunk.lines().filter(|line| line.trimmed().is_some()) {
                line.check_depth(MAX_DEPTH).map_err(Refusal::bad)?;
                let key = rule.key(line, self.skips_keyless).map_err(Refusal::bad)?;
                (count, has_key) = (count + 1, has_key || key.is_some());
                if key.is_some_and(|key| key.len() > limits::MAX_KEY_BYTES) {
                    let cause =
                        format!("its key is past the limit of {} bytes", limits::MAX_KEY_BYTES);
                    return Err(Refusal::bad(line.error(cause)));
                } else if count > MAX_DOCUMENTS {
                    let cause = format!("an update may have at most {MAX_DOCUMENTS} documents");
                    return Err(Refusal::bad(line.error(cause)));
                }
                text.extend_from_slice(line.text);
                text.push(b'\n');
            }
        }
        if count > 0 && !has_key {
            return Err(Refusal::bad("no line has a key in that field"));
        }
        Ok(text)
    }

    fn append(&self, state: &mut State, mut intent: Intent) -> Result {
        self.settle_intent(state, &|_| {})?;
        let mut file = self.lock_file()?;
        let in_file = |cause| Error::input(format!("in the served file, {cause}"));
        if let Verdict::Outdated = self.catch_up(state, &|_| {}).map_err(in_file)? {
            return Err(self.watch.give_up());
        }
        if state.next.is_mid_line {
            intent.text.insert(0, b'\n');
        }
        self.index.declare(&intent)?;
        if Stamp::of(&file)?.len != state.digest.len {
            self.drop_intent(state)?;
            return Err(Error::input("another program is appending to the file; try again"));
        }
        let mut steps = || {
            file.write_all(&intent.text)?;
            file.sync_data()?;
            self.fulfil(state, &intent)
        };
        self.watch.is_appending.store(true, SeqCst);
        // Once the update is made, a failure to publish or to fold is left to the next one.
        let outcome = steps().inspect(|()| _ = self.publish(state));
        self.watch.is_appending.store(false, SeqCst);
        if outcome.is_err() {
            return self.undo(state, &intent, &file).and(outcome);
        }
        if state.recent_records >= FOLD_RECORDS.max(state.packed_keys / 8) {
            let _ = self.index.fold(state, drop);
        }
        Ok(())
    }

    /// Opens the file for appending, and keeps other servers of it out.
    fn lock_file(&self) -> Result<File> {
        let file = File::options().append(true).open(&self.path)?;
        let [own, named] = [&*self.source.file, &file].map(File::metadata);
        let (own, named) = (own?, named?);
        if (own.dev(), own.ino()) != (named.dev(), named.ino()) {
            return Err(Watch::changed());
        }
        file.lock()?;
        Ok(file)
    }

    /// Indexes an intent that the file holds whole.
    fn fulfil(&self, state: &mut State, intent: &Intent) -> Result {
        let (mut next, mut batch) = (state.clone(), Batch::new());
        next.stamp = Stamp::of(&self.source.file)?;
        next.digest.cover(state.digest.len, &intent.text);
        // A program that takes no lock may have appended something meanwhile.
        if next.stamp.len != next.digest.len {
            if !self.tail(state, intent)?.starts_with(&intent.text) {
                return Err(Watch::changed());
            }
            next.is_complete = false;
        }
        let (rule, mut new_keys) = (KeyRule::Field(intent.field.clone()), HashSet::new());
        let start = Position { offset: state.next.offset, line: state.next.newlines + 1 };
        for chunk in Chunks::new(&intent.text[..], lines::MAX_LINE_BYTES).starting_at(start) {
            let chunk = chunk?;
            for line in chunk.lines() {
                let Some(key) = rule.key(line, true)? else { continue };
                self.index.add_key(&mut batch, &key, lines::place_of(line))?;
                if self.index.keys.get(&key)?.is_none() {
                    new_keys.insert(key.into_owned());
                }
            }
            let end = chunk.end();
            next.next = Mark { offset: end.offset, newlines: end.line - 1, is_mid_line: false };
        }
        next.keys += new_keys.len() as u64;
        next.recent_records += batch.len() as u64;
        self.index.drop_intent(&mut batch)?;
        self.index.commit(batch, &next, Durability::Synced)?;
        *state = next;
        Ok(())
    }

    /// What the file has where the intent belongs, and one more byte if there is one.
    fn tail(&self, state: &State, intent: &Intent) -> Result<Vec<u8>> {
        let (start, mut tail) = (state.digest.len, Vec::new());
        self.source.stretch(start..start + intent.text.len() as u64 + 1).read_to_end(&mut tail)?;
        Ok(tail)
    }

    /// Drops an intent, and cuts off the file's tail if that is nothing but a part of it.
    fn undo(&self, state: &State, intent: &Intent, file: &File) -> Result {
        let tail = self.tail(state, intent)?;
        // After a power cut, a file may have zeros for what did not reach the disk.
        let is_own = |(&found, &meant): (&u8, &u8)| found == meant || found == 0;
        if (1..=intent.text.len()).contains(&tail.len())
            && tail.iter().zip(&intent.text).all(is_own)
        {
            file.set_len(state.digest.len)?;
            file.sync_data()?;
        }
        self.drop_intent(state)
    }

    fn drop_intent(&self, state: &State) -> Result {
        let mut batch = Batch::new();
        self.index.drop_intent(&mut batch)?;
        self.index.commit(batch, state, Durability::Synced)
    }

    /// Deals with an update that was interrupted: one that the file has whole is finished, and any
    /// other is undone.
    pub(super) fn settle_intent(&self, state: &mut State, report: Reporter<'_>) -> Result {
        let Some(intent) = self.index.intent()? else { return Ok(()) };
        let file = self.lock_file()?;
        if !self.holds_what_was_indexed(state, Stamp::of(&file)?, report)? {
            self.drop_intent(state)
        } else if self.tail(state, &intent)?.starts_with(&intent.text) {
            report(Report::Note("Finishing an update that was interrupted."));
            file.sync_data()?;
            self.fulfil(state, &intent)
        } else {
            report(Report::Note("Undoing an update that was interrupted."));
            self.undo(state, &intent, &file)
        }
    }
}
