//! One seed's database, its model, and the readers that are held open.

use std::collections::BTreeMap;

use neap::{Db, Pinned, Space, View};

use super::cursor::Cursor;
use super::draw::Draw;
use super::state::{Bytes, Map, SpaceModel};
use crate::fixture::{Reading, Sandbox};

pub struct Run {
    pub draw: Draw,
    pub db: Db,
    /// Never empty.
    pub spaces: BTreeMap<&'static str, (Space, SpaceModel)>,
    /// The number of the last commit.
    pub sequence: u64,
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
    last_segments: u64,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let mut draw = Draw::new(seed);
        let sandbox = Sandbox::new(draw.options());
        let (spaces, sequence, views, cursors, pins, coverage) = Default::default();
        let db = sandbox.open();
        let mut run = Self { draw, db, spaces, sequence, views, cursors, pins, coverage, sandbox };
        run.create_space();
        run
    }

    pub fn space_name(&mut self) -> &'static str {
        self.draw.rng.choice(self.spaces.keys()).unwrap()
    }

    pub fn note_coverage(&mut self) {
        let (metrics, coverage) = (Reading::of(&self.db), &mut self.coverage);
        assert_eq!(metrics.get("background_errors_total"), 0);
        assert_eq!(metrics.get("spaces"), self.spaces.len() as u64);
        coverage.split_shards |= metrics.get("shards") > metrics.get("spaces");
        coverage.merged |= metrics.tasks("merge") > 0;
        coverage.dropped_segments |= metrics.get("log_segments") < coverage.last_segments;
        coverage.replayed |= metrics.get("replayed_commits") > 0;
        coverage.read_inline |= metrics.labelled("lookups_total", "answered_by=\"inline\"") > 0;
        coverage.last_segments = metrics.get("log_segments");
    }

    pub fn finish(mut self) -> Coverage {
        self.check_everything();
        self.crash();
        self.settle();
        self.reopen();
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
