//! Bad input gets a clear error and changes nothing.

use std::time::Duration;

use neap::ErrorKind::{InvalidArgument, NotFound, SpaceDropped};
use neap::limits::*;
use neap::{Batch, Compression, Options, Resources, SpaceOptions};

use crate::fixture::{Expected, Sandbox, assert_fails, assert_fails_saying, busy, calm, key};

#[test]
fn the_longest_key_works_and_a_longer_one_is_refused() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let (space, mut expected, mut batch) =
        (db.space("s").unwrap(), Expected::default(), Batch::new());
    let bytes = vec![0xFF; MAX_KEY_BYTES + 2];
    let (longest, too_long) = (&bytes[2..], &bytes[1..]);
    space.put(longest, "first").unwrap();
    space.delete_range(longest..=longest).unwrap();
    assert!(!space.contains(longest).unwrap());
    expected.put(&space, longest, "second");

    let results = [
        space.put(too_long, ""),
        space.delete(too_long),
        space.get(too_long).map(drop),
        space.contains(too_long).map(drop),
        space.get_many(&[longest, too_long]).map(drop),
        batch.put(&space, too_long, ""),
        batch.delete(&space, too_long),
    ];
    for result in results {
        assert_fails_saying(result, InvalidArgument, "65536, past the limit of 65535");
    }
    assert_fails_saying(space.delete_range(..&bytes), InvalidArgument, "bound");
    assert_fails_saying(batch.delete_range(&space, &bytes..), InvalidArgument, "bound");
    assert!(batch.is_empty());
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn a_value_past_the_limit_is_refused() {
    let sandbox = Sandbox::new(calm());
    let space = sandbox.open().space("s").unwrap();
    // Zeros that are never touched take no memory.
    let value = vec![0; MAX_VALUE_BYTES + 1];
    assert_fails_saying(space.put("k", &value), InvalidArgument, "value's length");
    assert_fails_saying(Batch::new().put(&space, "k", &value), InvalidArgument, "value's length");
    Expected::default().check(&space);
}

#[test]
fn the_fullest_batch_commits_and_takes_no_more() {
    let sandbox = Sandbox::new(busy().memory_budget(MIN_MEMORY_BUDGET_BYTES));
    let db = sandbox.open();
    let (space, mut batch) = (db.space("s").unwrap(), Batch::new());
    (1..MAX_BATCH_CHANGES).for_each(|n| batch.delete(&space, [n as u8]).unwrap());
    batch.put(&space, "k", "v").unwrap();
    assert_fails_saying(batch.delete(&space, "k"), InvalidArgument, "number of changes");
    assert_eq!((batch.len(), batch.size_bytes()), (MAX_BATCH_CHANGES, MAX_BATCH_CHANGES + 1));
    db.commit(&batch).unwrap();
    sandbox.check_across_reopening(
        db,
        "s",
        &[("k".into(), Some("v".into()))].into_iter().collect(),
    );
}

#[test]
fn bad_space_names_are_refused() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    for name in ["", "a\0b", &"n".repeat(MAX_SPACE_NAME_BYTES + 1)] {
        assert_fails(db.space(name), InvalidArgument);
        assert_fails(db.drop_space(name), InvalidArgument);
    }
    let names = ["../up".to_owned(), "n".repeat(MAX_SPACE_NAME_BYTES)];
    names.iter().for_each(|name| drop(db.space(name).unwrap()));
    drop(db);
    assert_eq!(sandbox.open().space_names().unwrap(), names);
}

#[test]
fn a_missing_space_is_named() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    assert_fails_saying(db.space_with("nil", "create=false".parse().unwrap()), NotFound, "\"nil\"");
    assert_fails_saying(db.drop_space("nil"), NotFound, "\"nil\"");
    assert!(db.space_names().unwrap().is_empty());
}

#[test]
fn a_space_of_another_database_is_refused() {
    let sandboxes = [Sandbox::new(calm()), Sandbox::new(calm())];
    let [ours, theirs] = sandboxes.each_ref().map(|sandbox| sandbox.open().space("s").unwrap());
    let mut batch = Batch::new();
    batch.put(&ours, "k", "v").unwrap();
    let results = [
        batch.put(&theirs, "k", "v"),
        batch.delete(&theirs.db().space("other").unwrap(), "k"),
        batch.delete_range(&theirs, "b".."a"),
        theirs.db().commit(&batch).map(drop),
        ours.db().snapshot().unwrap().view(&theirs).map(drop),
    ];
    for result in results {
        assert_fails_saying(result, InvalidArgument, "another database");
    }
    assert_eq!(batch.len(), 1);
    Expected::default().check(&ours);
    Expected::default().check(&theirs);

    batch.clear();
    batch.put(&theirs, "k", "w").unwrap();
    theirs.db().commit(&batch).unwrap();
    assert_eq!(theirs.get("k").unwrap().unwrap(), b"w");
}

#[test]
fn a_batch_with_a_dropped_space_is_refused_whole() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let mut batch = Batch::new();
    for name in ["kept", "dropped"] {
        batch.put(&db.space(name).unwrap(), key(0), "v").unwrap();
    }
    db.drop_space("dropped").unwrap();
    db.space("dropped").unwrap();
    assert_fails_saying(db.commit(&batch), SpaceDropped, "\"dropped\"");
    sandbox.check_across_reopening(db, "kept", &[(key(0), None)].into_iter().collect());
}

#[test]
fn option_texts_mean_what_the_methods_do() {
    let texts = [
        ("", Options::new()),
        (" create = false ,, read_only=true,", Options::new().create(false).read_only(true)),
        ("durability=buffered", Options::new().durability(neap::Durability::Buffered)),
        ("read_mode=pread", Options::new().read_mode(neap::ReadMode::Pread)),
        ("memory_budget=2097152", Options::new().memory_budget(2 << 20)),
        ("memory_budget=4096 KiB", Options::new().memory_budget(4 << 20)),
        ("memory_budget=3GiB", Options::new().memory_budget(3 << 30)),
    ];
    for (text, options) in texts {
        assert_eq!(format!("{:?}", text.parse::<Options>().unwrap()), format!("{options:?}"));
    }
}

#[test]
fn a_bad_option_text_says_what_is_allowed() {
    let texts = [
        ("colour=red", "unknown option \"colour\"; allowed: confirm_timeout, create"),
        ("durability=fast", "synced or buffered, not \"fast\""),
        ("create", "true or false"),
        ("create=true,create=true", "twice"),
        ("memory_budget=1.5GiB", "whole number"),
        ("memory_budget=-1", "whole number"),
        ("memory_budget=MiB", "whole number"),
        ("feed_retention=lots", "whole number"),
        ("memory_budget=5MB", "KiB, MiB or GiB"),
        ("memory_budget=99999999999999GiB", "whole number"),
        (&",".repeat(5000), "past the limit"),
    ];
    for (text, words) in texts {
        assert_fails_saying(text.parse::<Options>(), InvalidArgument, words);
    }
    assert_fails_saying("read_only=true".parse::<SpaceOptions>(), InvalidArgument, "unknown");
}

#[test]
fn space_option_texts_mean_what_the_methods_do_and_print_back() {
    let (new, seconds) = (SpaceOptions::new, Duration::from_secs);
    let texts = [
        ("", new()),
        ("ttl=500ms", new().ttl(Duration::from_millis(500))),
        ("ttl = 90 s", new().ttl(seconds(90))),
        ("ttl=15m,create=false", new().ttl(seconds(15 * 60)).create(false)),
        ("ttl=12h,compression=lz4", new().ttl(seconds(12 * 3600)).compression(Compression::Lz4)),
        ("ttl=30d,keep_newest=2:32", new().ttl(seconds(30 * 86_400)).keep_newest(2, 32)),
        ("ttl=none,keep_newest=all", new().ttl(None).keep_all()),
        ("compression=none", new().compression(Compression::None)),
    ];
    for (text, options) in texts {
        assert_eq!(text.parse::<SpaceOptions>().unwrap(), options);
        assert_eq!(options.to_string().parse::<SpaceOptions>().unwrap(), options);
    }
}

#[test]
fn bad_space_options_say_what_is_allowed_and_make_no_space() {
    let texts = [
        ("ttl=5", "ms, s, m, h or d"),
        ("ttl=-1s", "whole number"),
        ("ttl=99999999999999999d", "whole number"),
        ("ttl=0s", "at least 1ms"),
        ("compression=zstd", "none or lz4"),
        ("keep_newest=3", "COUNT:PREFIX_LENGTH"),
        ("keep_newest=1:x", "COUNT:PREFIX_LENGTH"),
        ("keep_newest=0:8", "at least one key"),
        ("keep_newest=65537:8", "past the limit"),
        ("keep_newest=1:65536", "past the limit"),
    ];
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    for (text, words) in texts {
        let space = text.parse().and_then(|options| db.space_with("s", options));
        assert_fails_saying(space, InvalidArgument, words);
    }
    assert!(db.space_names().unwrap().is_empty());
}

#[test]
fn a_bad_budget_is_refused_before_anything_is_made() {
    let resources = Resources::new(MIN_MEMORY_BUDGET_BYTES).unwrap();
    let too_small = calm().memory_budget(MIN_MEMORY_BUDGET_BYTES - 1);
    for options in [too_small, calm().memory_budget(1 << 30).resources(&resources)] {
        let sandbox = Sandbox::new(options);
        assert_fails_saying(sandbox.try_open(), InvalidArgument, "memory_budget");
        assert_eq!(sandbox.disk.total(), 0);
    }
}
