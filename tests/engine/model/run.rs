//! One seed's database, its model, and the readers that are held open.

use std::collections::BTreeMap;

use neap::{Db, Pinned, Space, View};

use super::cursor::Cursor;
use super::draw::Draw;
use super::follower::Follower;
use super::state::{Bytes, Map, SpaceModel};
use crate::fixture::{Clock, Reading, Sandbox};

pub struct Run {
    pub draw: Draw,
    pub db: Db,
    /// Never empty.
    pub spaces: BTreeMap<&'static str, (Space, SpaceModel)>,
    /// The number of the last commit, but for any that expiry has made since.
    pub sequence: u64,
    pub clock: Clock,
    /// The engine's time, which is ahead of a clock that has stepped back.
    pub now: u64,
    pub follower: Option<Follower>,
    /// Views of snapshots, each with what it should go on showing.
    pub views: Vec<(View, Map)>,
    pub cursors: Vec<Cursor>,
    pub pins: Vec<(Pinned, Bytes)>,
    coverage: Coverage,
    /// Last, so that the folder outlives the handles.
    pub sandbox: Sandbox,
}

/// What the metrics show that a run has made the engine do.
#[derive(Clone, Copy, Default)]
pub struct Coverage {
    pub split_shards: bool,
    pub merged: bool,
    pub dropped_segments: bool,
    pub replayed: bool,
    pub read_inline: bool,
    pub moved_values: bool,
    last_segments: u64,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let mut draw = Draw::new(seed);
        let (clock, now) = (Clock::new(), Clock::START_MS);
        let sandbox = Sandbox::new(clock.drive(draw.options()));
        let (spaces, views, cursors, pins, coverage) = Default::default();
        let db = sandbox.open();
        let follower = (!draw.one_in(3)).then(|| Follower::new(&db));
        let sequence = u64::from(follower.is_some());
        let mut run = Self {
            draw,
            db,
            spaces,
            sequence,
            clock,
            now,
            follower,
            views,
            cursors,
            pins,
            coverage,
            sandbox,
        };
        run.create_space();
        run
    }

    pub fn space_name(&mut self) -> &'static str {
        self.draw.rng.choice(self.spaces.keys()).unwrap()
    }

    /// Checks what the engine says is the number of the last commit.
    #[track_caller]
    pub fn check_sequence(&mut self, sequence: u64) {
        if self.draw.has_expiry {
            self.sequence = self.sequence.max(sequence);
        }
        assert_eq!(sequence, self.sequence);
    }

    /// For when the engine has made commits whose number the model cannot know.
    pub fn skip_own_commits(&mut self) {
        self.sequence = self.sequence.max(self.db.snapshot().unwrap().sequence());
    }

    pub fn note_coverage(&mut self) {
        let (metrics, coverage) = (Reading::of(&self.db), &mut self.coverage);
        assert_eq!(metrics.get("background_errors_total"), 0);
        assert_eq!(metrics.get("spaces"), self.spaces.len() as u64);
        coverage.split_shards |= metrics.get("shards") > metrics.get("spaces");
        coverage.merged |= metrics.tasks("merge") > 0;
        coverage.dropped_segments |= metrics.log_segments() < coverage.last_segments;
        coverage.replayed |= metrics.get("replayed_commits") > 0;
        coverage.read_inline |= metrics.labelled("lookups_total", "answered_by=\"inline\"") > 0;
        coverage.moved_values |= metrics.written("moved") > 0;
        coverage.last_segments = metrics.log_segments();
    }

    pub fn finish(mut self) -> Coverage {
        self.check_everything();
        self.crash();
        self.settle();
        self.reopen();
        self.reclaim_everything();
        self.check_everything();
        self.coverage
    }
}

/// Adds `item` to `held`, in place of a random one if there are `limit` already.
pub fn hold<T>(draw: &mut Draw, held: &mut Vec<T>, limit: usize, item: T) {
    if held.len() >= limit {
        held.swap_remove(draw.rng.usize(..held.len()));
    }
    held.push(item);
}
