//! The `wide/` rows: unusual inputs and further calls, each against the best peer.

use super::Row;
use crate::dataset::{Dataset, KeyShape};
use crate::engines::{Durability, EngineName, Feature};
use crate::entries::Variation;
use crate::load::{Load, Measure};
use crate::scenarios::Scenario;
use crate::target::Target;

const TARGET: Target = Target::TimesBest(2.0);
/// From this size on, blob files may be RocksDB's best setting.
const LARGE_VALUE_BYTES: usize = 64 << 10;

/// A name and a load, and a name for each measure taken on it.
type Group<'a> = (&'a str, Load, &'a [(&'a str, Measure)]);

pub fn is_peer(engine: EngineName, load: &Load) -> bool {
    match engine {
        EngineName::Rocksdb | EngineName::Lmdb => true,
        EngineName::Blobdb => load.dataset.value_bytes >= LARGE_VALUE_BYTES,
        EngineName::Neap
        | EngineName::Fjall
        | EngineName::Nginx
        | EngineName::Sqlite
        | EngineName::Etcd => false,
    }
}

#[rustfmt::skip]
pub fn all() -> Vec<Row> {
    use Measure::*;
    use Variation::*;

    let load = |keys, value_bytes| Load::of(Dataset { keys, value_bytes, shape: KeyShape::Hash });
    let small = load(1_000_000, 64);
    let varied = |variation, load| Load { variation: Some(variation), ..load };
    let with = |feature, load| Load { feature: Some(feature), ..load };
    let scenario = |scenario, load| Load { scenario: Some(scenario), ..load };
    let pair = |key_bytes, value_bytes| varied(KeyBytes(key_bytes), load(1_000_000, value_bytes));
    let fresh = |scans| scenario(Scenario::Unsettled { scans, writing: false }, load(500_000, 256));
    let busy = |scans| Load { threads: 1, ..scenario(Scenario::Unsettled { scans, writing: true }, load(500_000, 256)) };
    let counter = Load::of(Dataset { shape: KeyShape::Seq, ..small.dataset });
    let synced = Load { batched: true, durability: Durability::Synced, ..load(100_000, 1024) };
    let synced_puts = |threads, keys| Load { threads, durability: Durability::Synced, ..load(keys, 1024) };
    let churn = Load { overwrites_per_key: 12, ..load(250_000, 1024) };

    let fill_get = [("fill", Fill), ("get", Get)];
    let fill_get_scan = [("fill", Fill), ("get", Get), ("scan", Scan)];
    let groups: &[Group] = &[
        ("key-4",        pair(4, 64),                               &fill_get),
        ("key-1000",     varied(KeyBytes(1000), load(200_000, 64)), &fill_get_scan),
        ("key-mixed",    varied(MixedKeys, load(500_000, 64)),      &fill_get_scan),
        ("descending",   varied(Descending, small),                 &fill_get),
        ("zipf",         varied(Zipf, small),                       &[("get", Get), ("mixed", Mixed)]),
        ("epoch-hash",   varied(Epochs, small),                     &fill_get),
        ("value-0",      load(1_000_000, 0),                        &fill_get),
        ("value-512",    load(500_000, 512),                        &fill_get_scan),
        ("value-1m",     load(600, 1 << 20),                        &fill_get),
        ("value-64m",    load(10, 64 << 20),                        &fill_get),
        ("value-mixed",  varied(MixedValues, load(80_000, 64 << 10)), &fill_get),
        ("pair-24-10",   pair(24, 10),                              &fill_get),
        ("pair-48-43",   pair(48, 43),                              &fill_get),
        ("pair-76-50",   pair(76, 50),                              &fill_get),
        ("1thread",      Load { threads: 1, ..small },              &fill_get),
        ("500spaces",    with(Feature::Spaces(500), scenario(Scenario::Spaces, load(500_000, 64))), &fill_get),
        ("tiny",         scenario(Scenario::Tiny, load(100, 64)),   &[("create", Create), ("reopen", Reopen)]),
        ("past-memory",  scenario(Scenario::Crowded, load(3_000_000, 1024)), &[("get", Get), ("scan", Scan)]),
        ("after-fill",   fresh(false),                              &[("get", Get)]),
        ("after-fill",   fresh(true),                               &[("scan", Scan)]),
        ("writing",      busy(false),                               &[("get", Get), ("put-beside-get", Overwrite)]),
        ("writing",      busy(true),                                &[("scan", Scan), ("put-beside-scan", Overwrite)]),
        ("read",         small,                                     &[("seek-back", SeekBack), ("scan-10", ShortScan), ("scan-back", ScanBack)]),
        ("read",         small,                                     &[("multi-get", MultiGet), ("snapshot-get", SnapshotGet)]),
        ("ranges",       scenario(Scenario::Ranges, counter),       &[("delete", DeleteRange), ("get", Get)]),
        ("conditional",  with(Feature::Conditions, scenario(Scenario::Swaps, load(100_000, 8))), &[("commit", Increment)]),
        ("expiring",     with(Feature::Ttl, small),                 &[("fill", Fill)]),
        ("feed",         with(Feature::Feed, scenario(Scenario::Feed, load(500_000, 256))), &[("read", Replay)]),
        ("lz4",          with(Feature::Lz4, varied(Compressible, load(500_000, 1024))), &[("fill", Fill), ("get", Get), ("disk", Disk)]),
        ("synced",       synced,                                    &[("batch", Fill)]),
        ("synced",       synced_puts(2, 10_000),                    &[("2threads", Fill)]),
        ("synced",       synced_puts(64, 30_000),                   &[("64threads", Fill)]),
        ("synced",       Load { overwrites_per_key: 3, ..synced_puts(16, 10_000) }, &[("p50", PutMedian), ("p99", PutP99), ("p99.9", PutTail)]),
        ("overwrite",    churn,                                     &[("p50", PutMedian), ("p99", PutP99), ("p99.9", PutTail)]),
    ];

    let mut rows = Vec::new();
    for &(group, load, measures) in groups {
        for &(work, measure) in measures {
            // The size on disk only shows that both engines compress.
            let target = if measure == Disk { Target::Unset } else { TARGET };
            rows.push(Row { name: format!("wide/{group}/{work}").leak(), load, measure, target, task: None });
        }
    }
    rows
}
