//! The table of what is measured, and the target for each row.

mod wide;

use anyhow::{Result, ensure};

use crate::dataset::{Dataset, KeyShape};
use crate::engines::{Durability, EngineName, Feature, MIN_BLOB_BYTES};
use crate::languages::{self, Task};
use crate::load::{Load, Measure};
use crate::scenarios::{Scenario, Served, TableWork};
use crate::target::Target;

/// Neap's default `memory_budget`.
const BUDGET_BYTES: f64 = (256 << 20) as f64;
/// Groups that take so much time or memory that they run only when a filter starts with their name.
const BY_NAME_ONLY: [&str; 8] =
    ["cli", "serve", "cluster", "growth", "50m", "lang/64b", "wide/past-memory", "wide"];

#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    /// Rows with the same load are measured on one database.
    pub load: Load,
    pub measure: Measure,
    pub target: Target,
    /// For a row that a language's program runs.
    pub task: Option<Task>,
}

impl Row {
    pub fn runs_on(&self, engine: EngineName) -> bool {
        if !self.load.suits(engine) {
            return false;
        }
        if let Some(Task { against_peer, .. }) = self.task {
            return engine == EngineName::Neap || (engine == EngineName::Rocksdb && against_peer);
        }
        match engine {
            EngineName::Neap => true,
            _ if self.name.starts_with("wide/") => wide::is_peer(engine, &self.load),
            _ if self.load.scenario == Some(Scenario::Cluster) => true,
            // The largest loads are spared the peers that no target needs.
            _ if by_name_only(self.name).is_some() => self.target.peer() == Some(engine),
            // Below this size BlobDB is plain RocksDB.
            EngineName::Blobdb => self.load.dataset.value_bytes >= MIN_BLOB_BYTES,
            _ => true,
        }
    }

    fn matches(&self, filter: &str) -> bool {
        by_name_only(self.name) == by_name_only(filter) && self.name.contains(filter)
    }
}

/// The group, if any, that a row's name or a filter starts with.
fn by_name_only(name: &str) -> Option<&'static str> {
    BY_NAME_ONLY.into_iter().find(|group| name.starts_with(group))
}

/// The rows that any filter matches, and those that their targets refer to.
pub fn select(filters: &[String]) -> Result<Vec<Row>> {
    let mut rows = all();
    let mut names = Vec::new();
    for filter in filters {
        let matching: Vec<_> = rows.iter().filter(|row| row.matches(filter)).collect();
        ensure!(!matching.is_empty(), "no row matches `{filter}`; see --list");
        for row in matching {
            names.push(row.name);
            names.extend(row.target.other_row());
        }
    }
    rows.retain(|row| names.contains(&row.name));
    Ok(rows)
}

#[rustfmt::skip]
pub fn all() -> Vec<Row> {
    use Durability::Synced;
    use EngineName::{Blobdb, Etcd, Lmdb, Nginx, Rocksdb, Sqlite};
    use KeyShape::{Hash, Seq, Text};
    use Measure::*;
    use Target::{AtLeast, AtMost, KeepsLead, Times, TimesBest, TimesRow, Unset};

    let load = |keys, value_bytes, shape| Load::of(Dataset { keys, value_bytes, shape });
    let kib = |shape| load(1_000_000, 1024, shape);
    let small = |shape| load(5_000_000, 64, shape);
    let threads = |threads, load| Load { threads, ..load };
    let batched = |load| Load { batched: true, ..load };
    let killed = |load| Load { killed: true, ..load };
    let synced = |threads, keys| Load { threads, durability: Synced, ..load(keys, 1024, Hash) };
    let text = load(2_000_000, 256, Text);
    let large = load(100_000, 16 << 10, Hash);
    let two_gb = load(2_000_000, 1024, Hash);
    let churn = Load { overwrites_per_key: 3, ..load(500_000, 1024, Hash) };
    let many_kib = load(20_000_000, 1024, Hash);
    let many_small = load(50_000_000, 64, Hash);
    let scenario = |scenario, load| Load { scenario: Some(scenario), ..load };
    let counters = |keys| Load { feature: Some(Feature::Merges), ..scenario(Scenario::Counters, load(keys, 8, Hash)) };
    let epochs = |long_lived_percent| scenario(Scenario::Epochs { long_lived_percent, idle: false }, two_gb);
    let idle = |long_lived_percent| scenario(Scenario::Epochs { long_lived_percent, idle: true }, two_gb);
    let upkeep = scenario(Scenario::Upkeep, kib(Hash));
    let loading = |keys, bytes| scenario(Scenario::Loading, load(keys, bytes, Hash));
    let serving = |served, keys| scenario(Scenario::Serving(served), load(keys, 1000, Hash));
    let [random, dois] = [Served::RandomKeys, Served::Dois].map(|it| serving(it, 5_000_000));
    let [gzip, zstd] = [Served::Gzip, Served::Zstd].map(|it| serving(it, 500_000));
    let table = |work| scenario(Scenario::Table(work), load(1_000_000, 256, Hash));
    let [seats, leases, drain] = [TableWork::Calls, TableWork::Leases, TableWork::Drain].map(table);
    let synced_seats = Load { threads: 16, durability: Synced, dataset: Dataset { keys: 25_000, ..seats.dataset }, ..seats };
    let cluster = threads(64, scenario(Scenario::Cluster, kib(Hash)));
    let sparse = scenario(Scenario::Sparse, kib(Hash));
    let expiring = scenario(Scenario::Expiry, load(300, 64, Hash));

    [
        ("1k-hash/fill",       kib(Hash),                Fill,         Times(4.0, Rocksdb)),
        ("1k-hash/batch",      batched(kib(Hash)),       Fill,         Times(3.0, Rocksdb)),
        ("1k-hash/get",        kib(Hash),                Get,          Times(2.0, Lmdb)),
        ("1k-hash/absent",     kib(Hash),                GetAbsent,    Times(8.0, Lmdb)),
        ("1k-hash/exists",     kib(Hash),                Exists,       Times(3.0, Lmdb)),
        ("1k-hash/scan",       kib(Hash),                Scan,         Times(2.0, Lmdb)),
        ("1k-hash/mixed",      kib(Hash),                Mixed,        Times(6.0, Rocksdb)),
        ("1k-hash/written",    kib(Hash),                Written,      AtMost(1.15)),
        ("1k-seq/fill",        kib(Seq),                 Fill,         TimesBest(2.0)),
        ("1k-seq/get",         kib(Seq),                 Get,          Times(2.0, Lmdb)),
        ("1k-text/fill",       kib(Text),                Fill,         TimesBest(2.0)),
        ("1k-text/get",        kib(Text),                Get,          Times(2.0, Lmdb)),
        ("1k-16threads/fill",  threads(16, kib(Hash)),   Fill,         Times(6.0, Rocksdb)),
        ("1k-16threads/get",   threads(16, kib(Hash)),   Get,          Times(2.0, Lmdb)),
        ("1k-64threads/fill",  threads(64, kib(Hash)),   Fill,         TimesBest(2.0)),
        ("1k-64threads/get",   threads(64, kib(Hash)),   Get,          Times(2.0, Lmdb)),

        ("64b-hash/fill",      small(Hash),              Fill,         Times(10.0, Rocksdb)),
        ("64b-hash/batch",     batched(small(Hash)),     Fill,         Times(6.0, Rocksdb)),
        ("64b-hash/get",       small(Hash),              Get,          Times(2.0, Lmdb)),
        ("64b-hash/scan",      small(Hash),              Scan,         Times(1.5, Lmdb)),
        ("64b-hash/mixed",     small(Hash),              Mixed,        Times(8.0, Rocksdb)),
        ("64b-hash/written",   small(Hash),              Written,      AtMost(2.8)),
        ("64b-hash/disk",      small(Hash),              Disk,         AtMost(1.25)),
        ("64b-hash/heap",      small(Hash),              Heap,         AtMost(1.25 * BUDGET_BYTES)),
        ("64b-seq/fill",       small(Seq),               Fill,         Times(10.0, Rocksdb)),
        ("64b-seq/get",        small(Seq),               Get,          Times(2.0, Lmdb)),
        ("64b-text/fill",      small(Text),              Fill,         TimesBest(2.0)),
        ("64b-text/get",       small(Text),              Get,          Times(2.0, Lmdb)),
        ("64b-16threads/fill", threads(16, small(Hash)), Fill,         TimesBest(2.0)),
        ("64b-16threads/get",  threads(16, small(Hash)), Get,          Times(2.0, Lmdb)),
        ("64b-64threads/fill", threads(64, small(Hash)), Fill,         TimesBest(2.0)),
        ("64b-64threads/get",  threads(64, small(Hash)), Get,          Times(2.0, Lmdb)),

        ("256b-text/fill",     text,                     Fill,         Times(6.0, Rocksdb)),
        ("256b-text/get",      text,                     Get,          Times(1.7, Lmdb)),
        ("256b-text/scan",     text,                     Scan,         Times(1.2, Lmdb)),
        ("256b-text/written",  text,                     Written,      Unset),
        ("16k-hash/fill",      large,                    Fill,         Times(1.8, Rocksdb)),
        ("16k-hash/get",       large,                    Get,          Times(0.8, Lmdb)),
        ("synced/1thread",     synced(1, 20_000),        Fill,         Times(1.1, Rocksdb)),
        ("synced/16threads",   synced(16, 50_000),       Fill,         Times(2.0, Rocksdb)),

        ("cold/get",           two_gb,                   ColdGet,      Times(1.8, Rocksdb)),
        ("cold/multi-get",     two_gb,                   ColdMultiGet, TimesRow(3.5, Rocksdb, "cold/get")),
        ("cold/scan",          two_gb,                   ColdScan,     Times(1.5, Blobdb)),
        ("open/clean",         two_gb,                   Open,         Times(1.0, Rocksdb)),
        ("open/killed",        killed(two_gb),           Open,         Times(3.0, Rocksdb)),
        ("overwrite/written",  churn,                    Written,      AtMost(2.0)),
        ("overwrite/disk",     churn,                    Disk,         AtMost(1.5)),
        ("overwrite/p99.9",    churn,                    PutTail,      Times(1.0, Rocksdb)),

        ("merge/hot",          counters(1_000),          Increment,    Times(2.0, Rocksdb)),
        ("merge/wide",         counters(1_000_000),      Increment,    Times(2.0, Rocksdb)),
        ("prune/pure-time",    epochs(0),                PruneTime,    Unset),
        ("prune/pure-written", epochs(0),                Written,      Unset),
        ("prune/pure-freed",   epochs(0),                Freed,        Unset),
        ("prune/mix-time",     epochs(10),               PruneTime,    Unset),
        ("prune/mix-written",  epochs(10),               Written,      Unset),
        ("prune/mix-freed",    epochs(10),               Freed,        Unset),
        ("prune/pure-idle-written", idle(0),             Written,      Unset),
        ("prune/pure-idle-freed",   idle(0),             Freed,        Unset),
        ("prune/mix-idle-written",  idle(10),            Written,      Unset),
        ("prune/mix-idle-freed",    idle(10),            Freed,        Unset),
        ("deleted/scan",       sparse,                   Scan,         Unset),
        ("expiry/latency",     expiring,                 MaxDelay,     AtMost(0.1)),
        ("expiry/latency-p50", expiring,                 MedianDelay,  Unset),
        ("verify/1k",          upkeep,                   Verify,       Unset),
        ("backup/1k",          upkeep,                   Backup,       Unset),

        ("cli/load-1k",        loading(1_000_000, 1024), Fill,         Times(2.0, Rocksdb)),
        ("cli/load-100b",      loading(5_000_000, 100),  Fill,         Times(2.0, Rocksdb)),

        ("serve/index",        random,                   Fill,         AtLeast(500e3)),
        ("serve/past-key",     random,                   Disk,         AtMost(12.0)),
        ("serve/heap",         random,                   Heap,         AtMost(BUDGET_BYTES)),
        ("serve/get",          random,                   Get,          Times(1.0, Nginx)),
        ("serve/get-stock",    random,                   GetBesideStock, Times(1.0, Nginx)),
        ("serve/doi-index",    dois,                     Fill,         AtLeast(500e3)),
        ("serve/doi-bytes",    dois,                     Disk,         AtMost(17.0)),
        ("serve/gzip-pack",    gzip,                     Create,       Unset),
        ("serve/gzip-index",   gzip,                     Fill,         Unset),
        ("serve/gzip-get",     gzip,                     Get,          Unset),
        ("serve/zstd-pack",    zstd,                     Create,       Unset),
        ("serve/zstd-index",   zstd,                     Fill,         Unset),
        ("serve/zstd-get",     zstd,                     Get,          Unset),

        ("table/insert",       seats,                    Fill,         Times(2.0, Sqlite)),
        ("table/update",       seats,                    Overwrite,    Times(2.0, Sqlite)),
        ("table/get",          seats,                    Get,          Times(2.0, Sqlite)),
        ("table/scan",         seats,                    Scan,         Times(2.0, Sqlite)),
        ("table/index-scan",   seats,                    IndexScan,    Times(2.0, Sqlite)),
        ("table/index-scan-20", seats,                   ShortIndexScan, Times(2.0, Sqlite)),
        ("table/synced",       synced_seats,             Fill,         Times(2.0, Sqlite)),
        ("table/expiry-p50",   leases,                   MedianDelay,  Unset),
        ("table/expiry-p99",   leases,                   P99Delay,     AtMost(0.1)),
        ("table/expiry-max",   leases,                   MaxDelay,     Unset),
        ("table/drain",        drain,                    MaxDelay,     AtMost(10.0)),
        ("table/drain-get",    drain,                    Get,          Unset),

        ("cluster/put",        cluster,                  Fill,         Times(2.0, Etcd)),
        ("cluster/p50",        cluster,                  PutMedian,    Unset),
        ("cluster/p99",        cluster,                  PutP99,       Unset),
        ("cluster/p99.9",      cluster,                  PutTail,      Unset),
        ("cluster/failover",   cluster,                  MaxDelay,     AtMost(5.0)),

        ("growth/1k-fill",     many_kib,                 Fill,         KeepsLead("1k-hash/fill")),
        ("growth/1k-get",      many_kib,                 Get,          KeepsLead("1k-hash/get")),
        ("growth/1k-killed",   killed(many_kib),         Open,         Times(3.0, Rocksdb)),
        ("growth/64b-fill",    many_small,               Fill,         KeepsLead("64b-hash/fill")),
        ("growth/64b-get",     many_small,               Get,          KeepsLead("64b-hash/get")),
        ("50m/read-back",      many_small,               ReadBackHeap, AtMost(BUDGET_BYTES)),
    ]
    .map(|(name, load, measure, target)| Row { name, load, measure, target, task: None })
    .into_iter()
    .chain(wide::all())
    .chain(languages::rows::all())
    .chain(crate::streams::rows())
    .collect()
}
