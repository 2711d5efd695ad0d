//! Applies what the log holds.

use super::Repair;
use super::index::Gap;
use crate::Result;
use crate::folder::StoredFile;
use crate::id::{IdMap, Sequence, SpaceId};
use crate::index::shard;
use crate::key::KeySet;
use crate::log::{Frame, LogPoint, Op, Place, Salvage, header, value};
use crate::space::CONSUMERS;
use crate::value::Item;

/// No frame is shorter, which bounds the number of commits in some bytes.
const LEAST_FRAME_BYTES: usize = 9;

impl Repair<'_, '_> {
    /// Replays the log before the replay start, for the keys that the index cannot answer for.
    /// If that log is whole, nothing is lost. Otherwise the gaps are reported.
    pub(super) fn fill_gaps_from_log(&mut self, gaps: Vec<Gap>) -> Result<()> {
        let mut spans = IdMap::<_, Vec<_>>::default();
        gaps.iter().for_each(|gap| spans.entry(gap.space).or_default().push(gap.range.span()));
        let wanted = spans.into_iter().map(|(id, spans)| (id, KeySet::union(spans))).collect();

        let mut is_whole = self.manifest.forgotten_through == 0;
        for segment in self.manifest.log().filter(|own| !gaps.is_empty() && own.contents.first > 0)
        {
            let (salvage, last) = (Salvage::new(&segment.file), segment.contents.last);
            let (mut offset, mut next) = (LogPoint::FIRST_OFFSET, segment.contents.first);
            while let Some(frame) = salvage.next_frame(offset, next..=last) {
                is_whole &= frame.sequence == next;
                frame.ops().try_for_each(|op| self.fill_gap(&segment.file, op, &wanted))?;
                self.meter.add(frame.end - offset)?;
                (offset, next) = (frame.end, frame.sequence + 1);
            }
            is_whole &= next > last;
        }
        // A log that has every change may still lack commits of the engine's own.
        let unfilled = gaps.into_iter().filter(|gap| !is_whole || gap.space == CONSUMERS);
        for Gap { space, range, cause } in unfilled {
            self.output.report.doubt(space, range, cause);
        }
        Ok(())
    }

    fn fill_gap(
        &mut self,
        segment: &StoredFile,
        (space, op, place): (SpaceId, Op<'_>, Place),
        wanted: &IdMap<SpaceId, KeySet>,
    ) -> Result<()> {
        let (Some(wanted), manifest) = (wanted.get(&space), self.manifest) else { return Ok(()) };
        let look_up = |key: &[u8]| {
            let runs = manifest.spaces[&space].shards.runs_for(key);
            let found = shard::get(runs, manifest.hasher().hash(key));
            found.map(|found| found.map_or(Item::DELETED, |(_, item)| item))
        };
        match op {
            Op::Put(key, _) | Op::Delete(key) | Op::Expire(key, _)
                if wanted.span_over(key).is_some() =>
            {
                // A gap can be wider than its damage, so a lookup may find what was not copied.
                match look_up(key) {
                    Ok(item) => self.copy_entry((space, key), item),
                    Err(_) => self.apply(segment, (space, op, place)),
                }
            }
            Op::DeleteRange(span) => {
                let is_doomed =
                    |key: &[u8]| !look_up(key).is_ok_and(|item| !item.value.is_deleted());
                (wanted.overlaps(span).into_iter())
                    .try_for_each(|part| self.output.delete_some(space, part, is_doomed))
            }
            _ => Ok(()),
        }
    }

    /// Applies the commits after the replay start. A torn tail is dropped, as recovery drops it,
    /// but before the synced mark the search goes on past whatever cannot be read.
    pub(super) fn replay(&mut self) -> Result<()> {
        let start = self.manifest.replay_from;
        let segments = self.manifest.log().map(|segment| &*segment.file);
        let segments: Vec<_> = segments.filter(|file| !self.manifest.has_indexed(file)).collect();
        let marks: Vec<_> = segments.iter().map(|segment| header::read_mark(segment)).collect();
        let known_mark = marks.iter().flatten().copied().fold(start.sequence, Sequence::max);
        // An unreadable mark may have covered any commit that the log has room for.
        let room = segments.iter().map(|segment| segment.size() / LEAST_FRAME_BYTES).sum::<usize>();
        let unsure = if marks.iter().any(Result::is_err) { room as u64 } else { 0 };
        let mark = known_mark.saturating_add(unsure);

        let (mut next, mut unreadable_header) = (start.sequence + 1, None);
        for (segment, own_mark) in segments.into_iter().zip(marks) {
            let (salvage, first) = (Salvage::new(segment), next);
            let mut offset =
                if segment.id() == start.segment { start.offset } else { LogPoint::FIRST_OFFSET };
            while let Some(frame) = salvage.next_frame(offset, next..=mark.max(next)) {
                if frame.sequence > mark && !frame.has_intact_values(segment).unwrap_or(false) {
                    break;
                }
                self.note_missing(next..frame.sequence);
                self.apply_frame(segment, &frame)?;
                (offset, next) = (frame.end, frame.sequence + 1);
            }
            // Commits in a later segment show by their numbers whether any are missing.
            unreadable_header = own_mark.err().or(unreadable_header.filter(|_| next == first));
        }
        self.note_missing(next..known_mark + 1);
        if let Some(cause) = unreadable_header {
            let last = known_mark.max(next - 1);
            self.output
                .report
                .lose_commits(format!("there may have been commits after {last}: {cause}"));
        }
        Ok(())
    }

    fn note_missing(&mut self, commits: std::ops::Range<Sequence>) {
        if !commits.is_empty() {
            let (first, last) = (commits.start, commits.end - 1);
            self.output
                .report
                .lose_commits(format!("commits {first} to {last} are not in the log"));
        }
    }

    fn apply_frame(&mut self, segment: &StoredFile, frame: &Frame<'_>) -> Result<()> {
        frame.ops().try_for_each(|op| self.apply(segment, op))?;
        self.meter.add(frame.end - frame.offset)
    }

    fn apply(
        &mut self,
        segment: &StoredFile,
        (space, op, place): (SpaceId, Op<'_>, Place),
    ) -> Result<()> {
        match op {
            Op::Put(key, head) => {
                self.output.put((space, key), value::read(segment, place), head.deadline)
            }
            Op::Delete(key) | Op::Expire(key, _) => self.output.delete(space, key),
            Op::DeleteRange(span) => self.output.delete_range(space, span),
            Op::DefineSpace(name, settings) => self.output.define_space(space, name, settings),
            Op::DropSpace => self.output.drop_space(space),
        }
    }
}
