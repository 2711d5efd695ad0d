//! Brings the index up to the file's end, from wherever it stands.

use std::io::BufReader;
use std::sync::Arc;

use neap::{Batch, Durability};
use neap_lines::{Chunk, Chunks, Position};
use parking_lot::Mutex;

use super::{Catalog, Report, Reporter};
use crate::index::State;
use crate::records::{Gatherer, Layout, Records, lines, tar, warc};
use crate::source::{Digest, Stamp, Text, Trail, not_seekable};
use crate::{Result, cluster};

/// The most text that a lookup may have to unpack before it comes to its record.
const MAX_LEAD_BYTES: u64 = 16 << 20;

pub enum Verdict {
    Current,
    /// The file did not just grow.
    Outdated,
}

impl Catalog {
    pub(super) fn catch_up(&self, state: &mut State, report: Reporter<'_>) -> Result<Verdict> {
        let stamp = Stamp::of(&self.source.file)?;
        // A tar that was cut short may have ended in a file's padding.
        let is_past_end = self.source.codec.is_none() && state.next.offset > state.digest.len;
        if is_past_end || !self.holds_what_was_indexed(state, stamp, report)? {
            return Ok(Verdict::Outdated);
        }
        let mut next = State { stamp, ..state.clone() };
        next.is_complete &= stamp.len == state.digest.len;
        if stamp != state.stamp {
            self.advance(state, next, Batch::new())?;
        }
        if !state.is_complete {
            if let Verdict::Outdated = self.index_rest(state, report)? {
                return Ok(Verdict::Outdated);
            }
            self.complete(state, report)?;
        }
        self.publish(state)?;
        // It may have been rewritten while it was read.
        let holds = self.holds_what_was_indexed(state, Stamp::of(&self.source.file)?, report)?;
        Ok(if holds { Verdict::Current } else { Verdict::Outdated })
    }

    pub(super) fn holds_what_was_indexed(
        &self,
        state: &State,
        stamp: Stamp,
        report: Reporter<'_>,
    ) -> Result<bool> {
        if stamp == state.stamp || stamp.len < state.digest.len {
            return Ok(stamp == state.stamp);
        }
        report(Report::Stage("Checking", state.digest.len));
        let progress = |done| report(Report::Progress(done));
        Ok(Digest::of(&self.source, 0..state.digest.len, progress)? == state.digest)
    }

    fn advance(&self, state: &mut State, next: State, batch: Batch) -> Result {
        self.index.commit(batch, &next, Durability::Buffered)?;
        *state = next;
        Ok(())
    }

    fn index_rest(&self, state: &mut State, report: Reporter<'_>) -> Result<Verdict> {
        let from = state.next;
        if from.offset > 0 {
            report(Report::Note(&format!("Indexing goes on from byte {}.", from.offset)));
        }
        report(Report::Stage("Indexing", state.stamp.len));
        let trail = Arc::new(Mutex::new(Trail { digest: state.digest, blocks: Vec::new() }));
        let file = self.source.stretch(0..state.stamp.len).leaving(&trail);
        let text = Text::new(file, self.source.codec, self.block_at(from.offset)?, from.offset)?;
        let mut commit = |records| {
            self.commit_records(state, records, &trail)?;
            report(Report::Progress(state.digest.len));
            Ok(())
        };

        if let Layout::Warc | Layout::Tar = self.layout {
            let text = BufReader::with_capacity(256 << 10, text);
            let mut gatherer = Gatherer::new(&self.index, from, &mut commit);
            match self.layout {
                Layout::Warc => warc::gather(text, &mut gatherer)?,
                _ => tar::gather(text, &mut gatherer)?,
            }
            return gatherer.flush().map(|()| Verdict::Current);
        }

        let start = Position { offset: from.offset, line: from.newlines + 1 };
        let mut chunks = Chunks::new(text, lines::MAX_LINE_BYTES).starting_at(start);
        let goes_on = |chunk: &Chunk| chunk.lines().take(1).any(|line| !line.text.is_empty());
        if from.is_mid_line && chunks.peek().is_some_and(|it| it.as_ref().is_ok_and(goes_on)) {
            return Ok(Verdict::Outdated);
        }
        let parse = |chunk: &Chunk| match &self.layout {
            Layout::Lines(rule) => {
                // Threads that share a pattern would wait for its scratch space.
                let rule = rule.clone();
                lines::records(&self.index, chunk, |line| rule.key(line, self.skips_keyless))
            }
            _ => lines::records(&self.index, chunk, cluster::key_of_row),
        };
        let mut skipped = 0;
        chunks.process(parse, |records| {
            commit(records.inspect(|records| skipped += records.skipped)?)
        })?;
        if skipped > 0 {
            report(Report::Note(&format!("Lines that were skipped for having no key: {skipped}.")));
        }
        // Blocks with no text may have followed the last line.
        let rest = Records { next: state.next, ..Records::default() };
        self.commit_records(state, rest, &trail).map(|()| Verdict::Current)
    }

    fn commit_records(&self, state: &mut State, records: Records, trail: &Mutex<Trail>) -> Result {
        let Records { mut batch, last_offset, next, .. } = records;
        let recent_records = state.recent_records + batch.len() as u64;
        let (digest, blocks) = {
            let mut trail = trail.lock();
            (trail.digest, std::mem::take(&mut trail.blocks))
        };
        if let Some(offset) = last_offset.filter(|_| self.source.codec.is_some()) {
            let block = blocks.iter().rfind(|block| block.text_offset <= offset);
            let block = block.map_or_else(|| self.block_at(offset), |&block| Ok(block))?;
            if offset - block.text_offset > MAX_LEAD_BYTES {
                return Err(not_seekable("over 16 MiB of it is compressed as one stream"));
            }
        }
        blocks.into_iter().try_for_each(|block| self.index.add_block(&mut batch, block))?;
        self.advance(state, State { next, digest, recent_records, ..state.clone() }, batch)
    }

    fn complete(&self, state: &mut State, report: Reporter<'_>) -> Result {
        let (added, before) = (state.recent_records, state.packed_keys);
        report(Report::Stage("Sorting", added));
        self.index.fold(state, |moved| report(Report::Progress(moved)))?;
        // A small one would do, but then a sample would work where the real file does not.
        if self.source.codec.is_some()
            && state.keys > 1
            && self.block_at(u64::MAX)?.text_offset == 0
        {
            return Err(not_seekable("it is compressed as one stream"));
        }
        // Otherwise the space comes back by itself, and with less copying.
        if added > before / 4 {
            self.index.db.reclaim()?;
        }
        self.advance(state, State { is_complete: true, ..state.clone() }, Batch::new())?;
        Ok(self.index.db.sync()?)
    }
}
