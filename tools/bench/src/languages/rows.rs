//! The `lang/` rows, and their targets.

use super::Task;
use super::program::Language::{self, C, Cpp, Go, Java, Rust};
use crate::dataset::{Dataset, KeyShape};
use crate::engines::EngineName::Rocksdb;
use crate::load::Load;
use crate::load::Measure::{self, Fill, Get, Scan};
use crate::rows::Row;
use crate::target::Target::{self, Share, Times, Unset};

const VERBS: [(&str, Measure); 4] = [("put", Fill), ("batch", Fill), ("get", Get), ("scan", Scan)];
/// The share of C's speed that each language must reach.
const SHARES: [(Language, Option<f64>); 5] =
    [(C, None), (Cpp, Some(0.95)), (Go, Some(0.75)), (Java, Some(0.75)), (Rust, None)];
const LEAD_OVER_ROCKSDBJNI: Target = Times(3.0, Rocksdb);
/// A short fill has this much fewer keys than a whole one.
const SHORT_FILL_DIVISOR: u64 = 10;

pub fn all() -> Vec<Row> {
    let dataset = |keys, value_bytes| Dataset { keys, value_bytes, shape: KeyShape::Hash };
    let mut rows = of_size("1k", dataset(1_000_000, 1024));
    let small = of_size("64b", dataset(2_000_000, 64));
    rows.extend(small.into_iter().map(|row| Row { target: Unset, ..row }));
    rows
}

fn of_size(size: &str, whole: Dataset) -> Vec<Row> {
    let name = |verb: &str, who: &str| &*format!("lang/{size}/{verb}/{who}").leak();
    let row = |who, task: Task, measure, target| {
        let short = measure == Fill && !task.against_peer;
        let keys = if short { whole.keys / SHORT_FILL_DIVISOR } else { whole.keys };
        let load = Load::of(Dataset { keys, ..whole });
        Row { name: name(task.verb, who), load, measure, target, task: Some(task) }
    };
    let alone = |language, verb| Task { language, verb, against_peer: false };

    let mut rows = Vec::new();
    for (verb, measure) in VERBS {
        for (language, share) in SHARES {
            let target = share.map_or(Unset, |share| Share(share, name(verb, C.name())));
            rows.push(row(language.name(), alone(language, verb), measure, target));
        }
        let target = if matches!(verb, "put" | "get") { LEAD_OVER_ROCKSDBJNI } else { Unset };
        rows.push(row("jni", Task { against_peer: true, ..alone(Java, verb) }, measure, target));
    }
    for (verb, measure) in [("get-allocating", Get), ("scan-allocating", Scan)] {
        rows.push(row(Java.name(), alone(Java, verb), measure, Unset));
    }
    rows
}
