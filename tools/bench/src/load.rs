//! What a row puts into a database, and what it then measures.

use crate::dataset::Dataset;
use crate::engines::{Durability, EngineName, Feature, MAX_LMDB_KEY_BYTES};
use crate::entries::Variation;
use crate::figures::Unit;
use crate::scenarios::Scenario;
use crate::streams;

/// How a database is filled.
#[derive(Clone, Copy, PartialEq)]
pub struct Load {
    pub dataset: Dataset,
    pub variation: Option<Variation>,
    pub feature: Option<Feature>,
    pub threads: usize,
    pub durability: Durability,
    pub batched: bool,
    /// Random overwrites that follow the fill.
    pub overwrites_per_key: u64,
    /// The writer ends with `kill -9`, and a second process takes the measures.
    pub killed: bool,
    /// Takes the place of the fill and all that follows it.
    pub scenario: Option<Scenario>,
}

impl Load {
    pub fn of(dataset: Dataset) -> Self {
        Self {
            dataset,
            variation: None,
            feature: None,
            threads: 2,
            durability: Durability::Buffered,
            batched: false,
            overwrites_per_key: 0,
            killed: false,
            scenario: None,
        }
    }

    /// Whether the engine has all that the load needs.
    pub fn suits(&self, engine: EngineName) -> bool {
        let long_keys = self.variation.is_some_and(|it| it.max_key_bytes() > MAX_LMDB_KEY_BYTES);
        !(long_keys && engine == EngineName::Lmdb)
            && self.feature.is_none_or(|it| it.is_in(engine))
            && self.scenario.map_or(
                !matches!(engine, EngineName::Nginx | EngineName::Sqlite | EngineName::Etcd),
                |it| it.runs_on(engine),
            )
    }
}

/// In the order taken, so that a measure does not disturb a later one on the same load.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Fill,
    PutMedian,
    PutP99,
    PutTail,
    Written,
    Disk,
    Heap,
    Get,
    GetAbsent,
    Exists,
    Scan,
    ShortScan,
    ScanBack,
    SeekBack,
    MultiGet,
    SnapshotGet,
    Mixed,
    ReadBackHeap,
    Open,
    ColdGet,
    ColdMultiGet,
    ColdScan,
    // Only scenarios take these.
    Increment,
    PruneTime,
    Freed,
    MedianDelay,
    P99Delay,
    MaxDelay,
    Verify,
    Backup,
    Overwrite,
    DeleteRange,
    Replay,
    Create,
    Reopen,
    GetBesideStock,
    IndexScan,
    ShortIndexScan,
    Streams(streams::Reading),
}

impl Measure {
    pub fn unit(self) -> Unit {
        match self {
            Self::PutMedian | Self::PutP99 | Self::PutTail => Unit::Seconds,
            Self::Open | Self::PruneTime => Unit::Seconds,
            Self::MedianDelay | Self::P99Delay | Self::MaxDelay => Unit::Seconds,
            Self::Written | Self::Disk | Self::Freed => Unit::Ratio,
            Self::Heap | Self::ReadBackHeap => Unit::Bytes,
            Self::Verify | Self::Backup => Unit::BytesPerSecond,
            Self::Streams(reading) => reading.unit(),
            _ => Unit::PerSecond,
        }
    }
}
