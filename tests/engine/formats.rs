//! A database of each format version, in `tests/formats/`, must open whole for ever.
//!
//! When the version is raised, `NEAP_NEW_FORMAT=1` writes its database. Released ones never change.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use neap::internals::Sizes;
use neap::table::Scan;
use neap::{Db, FeedChange, Options, SpaceOptions};
use serde_json::{Value, json};

use crate::fixture::{
    Clock, Expected, NEVER_MS, Sandbox, at, files, key, on_demand, setting, tiny_sizes,
};
use crate::tables;

const DEADLINE_MS: u64 = Clock::START_MS + 1000;
const PACKED_OPTIONS: &str = "ttl=30d,compression=lz4,keep_newest=500:4";

/// These depend on nothing that could change, as a generator of random numbers might.
fn value(n: usize) -> Vec<u8> {
    let len = if n == 1 { 66_000 } else { [0, 20, 128, 129, 300][n % 5] };
    (0..len).map(|place: usize| (place / 7 * n + n) as u8).collect()
}

fn is_kept(n: usize) -> bool {
    !n.is_multiple_of(9) && !(40..50).contains(&n) && !(150..155).contains(&n)
}

/// The last has expired.
fn rows() -> [Value; 3] {
    [
        json!({"h": "a\0", "s": -1, "g": "é", "n": 5, "x": DEADLINE_MS}),
        json!({"h": "b", "s": 2, "g": "é"}),
        json!({"h": "c", "s": 3, "x": 1}),
    ]
}

/// What a kill leaves of a database with moved, inline and logged values, runs over runs, and a
/// log to replay that has every operation.
fn write(options: Options, clock: &Clock) -> Sandbox {
    let (sandbox, db, plain) = Sandbox::with_space(options);
    let packed = db.space_with("packed", PACKED_OPTIONS.parse().unwrap()).unwrap();
    let table = db.table("t", &tables::definition()).unwrap();
    table.subscribe("reader").unwrap();
    rows().into_iter().for_each(|row| _ = tables::set(&table, row).unwrap());
    table.expire().unwrap();
    drop(table);
    for stage in 0..3 {
        if stage == 2 {
            db.consumer("reader").unwrap();
        }
        let doomed = db.space("doomed").unwrap();
        for space in [&plain, &packed, &doomed] {
            let numbers = [0..120, 120..130, 130..160][stage].clone();
            numbers.for_each(|n| {
                space.put(key(n), value(if space.name() == "doomed" { 2 } else { n })).unwrap()
            });
            (0..[120, 130, 160][stage]).step_by(9).for_each(|n| space.delete(key(n)).unwrap());
            space
                .delete_range(
                    [key(40)..key(50), key(40)..key(41), key(150)..key(155)][stage].clone(),
                )
                .unwrap();
        }
        db.drop_space("doomed").unwrap();
        plain.put_expiring(format!("expiring/{stage}"), "v", at(DEADLINE_MS)).unwrap();
        match stage {
            0 => db.reclaim().unwrap(),
            1 => db.checkpoint().unwrap(),
            _ => {}
        }
    }
    plain.put_expiring("expired", "last value", at(clock.now())).unwrap();
    plain.delete("expired").unwrap();
    db.sync().unwrap();
    sandbox.crash_image()
}

fn check(db: &Db) {
    let (table, [first, second, expired]) = (db.table("t", &tables::definition()).unwrap(), rows());
    assert_eq!(tables::all(&table, Scan::new().index("by_g").hash("é")), [second, first]);
    assert_eq!((table.count().unwrap(), table.count_in("by_n").unwrap()), (2, 1));
    let events = table.expired(table.subscribers().unwrap()[0].1, 9, Duration::ZERO).unwrap();
    assert_eq!(serde_json::from_str::<Value>(events.documents.joined()).unwrap(), expired);

    assert_eq!(db.space_names().unwrap()[6..], ["packed", "s"]);
    let (plain, packed) = (db.space("s").unwrap(), db.space("packed").unwrap());
    let mut expected: Expected = (0..160).map(|n| (key(n), is_kept(n).then(|| value(n)))).collect();
    expected.check(&packed);
    assert_eq!(packed.options().unwrap(), PACKED_OPTIONS.parse::<SpaceOptions>().unwrap());
    for key in (0..3).map(|stage| format!("expiring/{stage}")) {
        assert_eq!(plain.expiry(&key).unwrap(), Some(at(DEADLINE_MS)));
        expected.extend([(key.into(), Some("v".into()))]);
    }
    expected.check(&plain);
    db.verify().unwrap();
}

/// The values of the expiries that the consumer has yet to acknowledge.
fn expiries(db: &Db) -> Vec<Vec<u8>> {
    let mut values = Vec::new();
    let note = |entry: neap::FeedEntry<'_>| {
        if let FeedChange::Expired { value, .. } = entry.change {
            values.push(value.to_vec());
        }
        true
    };
    db.sync().unwrap();
    db.consumer("reader").unwrap().read(Duration::ZERO, note).unwrap();
    values
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    let entries = fs::read_dir(from).unwrap().map(Result::unwrap);
    for entry in entries.filter(|entry| entry.file_name() != "RESERVE") {
        fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

#[test]
fn a_database_of_every_format_opens_whole() {
    let options = |clock: &Clock| {
        let (generation_bytes, generation_log_bytes) = (8 << 20, 64 << 20);
        let (tick_ms, inline_value_bytes) = (NEVER_MS, 256);
        let sizes = Sizes {
            generation_bytes,
            generation_log_bytes,
            tick_ms,
            inline_value_bytes,
            ..tiny_sizes()
        };
        clock.drive(on_demand().sizes(sizes).stepped())
    };
    let folder = |version: u32| {
        PathBuf::from(format!("{}/tests/formats/{version}", env!("CARGO_MANIFEST_DIR")))
    };
    let fresh = write(options(&Clock::new()), &Clock::new());
    let manifest = fs::read(fresh.path().join("MANIFEST")).unwrap();
    let current = u32::from_le_bytes(manifest[8..12].try_into().unwrap());
    if setting("NEAP_NEW_FORMAT").is_some() {
        assert!(!folder(current).exists(), "format {current} has its database already");
        copy(fresh.path(), &folder(current));
    }

    for source in (1..=current).map(folder).chain([fresh.path().into()]) {
        let clock = Clock::new();
        let sandbox = Sandbox::new(options(&clock));
        copy(&source, sandbox.path());
        assert!(
            ["log", "index", "values"].iter().all(|kind| !files(sandbox.path(), kind).is_empty())
        );
        check(&sandbox.open_read_only());
        sandbox.open().reclaim().unwrap();
        let db = sandbox.open();
        check(&db);
        clock.advance(1000);
        db.reclaim().unwrap();
        assert_eq!(expiries(&db), [&b"last value"[..], b"v", b"v", b"v"]);
        let table = db.existing_table("t").unwrap();
        table.expire().unwrap();
        assert_eq!((table.count().unwrap(), table.expiry_ids().unwrap().count()), (1, 2));
    }
}
