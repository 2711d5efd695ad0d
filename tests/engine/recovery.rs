//! A torn tail is dropped. Damage to anything that was synced is reported.

use std::path::Path;
use std::{fs, thread};

use neap::ErrorKind::{Corrupt, Io, NoSpace};
use neap::{Batch, Durability, Options, ReadMode};

use crate::fixture::{
    Call, Expected, Kind, Sandbox, assert_fails, assert_fails_saying, calm, contents, damage, edit,
    files, find, key, name_of, noise, wait_until,
};

const READ_MODES: [ReadMode; 2] = [ReadMode::Mapped, ReadMode::Pread];

/// What a kill leaves of a thousand synced puts.
fn killed_after_synced_puts(read_mode: ReadMode) -> Sandbox {
    let sandbox = Sandbox::new(calm().read_mode(read_mode));
    let space = sandbox.open().space("s").unwrap();
    (0..1000).for_each(|n| space.put(key(n), noise(n, 300)).unwrap());
    sandbox.crash_image()
}

#[test]
fn a_torn_batch_is_dropped_whole_and_what_followed_it_never_revives() {
    let tears: [fn(&mut Vec<u8>, usize); 5] = [
        |file, at| file[at] ^= 1,
        |file, at| file.truncate(at),
        |file, at| file[at..].fill(0),
        |file, at| file[at..].fill(0xFF),
        |file, at| fastrand::Rng::with_seed(0).fill(&mut file[at..]),
    ];
    let source = Sandbox::new(calm().durability(Durability::Buffered));
    let (space, mut synced) = (source.open().space("s").unwrap(), Expected::default());
    synced.put(&space, "synced", "v");
    space.db().sync().unwrap();
    synced.put(&space, "whole", "v");
    let batch_of = |space, seed| {
        let mut batch = Batch::new();
        (0..2).for_each(|n| batch.put(space, key(n), noise(seed + n, 300)).unwrap());
        batch
    };
    space.db().commit(&batch_of(&space, 0)).unwrap();
    space.put("later", "v").unwrap();

    for tear in tears {
        for torn in [key(1), noise(1, 300)] {
            let sandbox = source.crash_image();
            let (path, offset) = find(&sandbox, "log", &torn);
            edit(&path, |file| tear(file, offset));
            let db = sandbox.open();
            let (space, mut expected) = (db.space("s").unwrap(), synced.clone());
            expected.check(&space);
            assert!(path.metadata().unwrap().len() < offset as u64, "the tail is cut off");
            // This takes the torn commit's number, and the synced mark then vouches for that.
            expected.put(&space, "instead", "v");
            db.sync().unwrap();
            sandbox.check_across_reopening(db, "s", &expected);
        }
    }
}

#[test]
fn a_damaged_synced_frame_is_corruption_and_nothing_is_cut_off() {
    for read_mode in READ_MODES {
        let sandbox = killed_after_synced_puts(read_mode);
        let (path, offset) = find(&sandbox, "log", &key(500));
        edit(&path, |file| file[offset] ^= 1);
        let before = contents(sandbox.path());
        assert_fails_saying(sandbox.try_open(), Corrupt, &name_of(&path));
        assert_eq!(contents(sandbox.path()), before);

        edit(&path, |file| file[offset] ^= 1);
        let expected: Expected = (0..1000).map(|n| (key(n), Some(noise(n, 300)))).collect();
        expected.check(&sandbox.open().space("s").unwrap());
    }
}

#[test]
fn a_log_cut_short_of_its_synced_mark_is_corruption() {
    let sandbox = killed_after_synced_puts(ReadMode::Mapped);
    let (path, offset) = find(&sandbox, "log", &key(990));
    edit(&path, |file| file.truncate(offset));
    assert_fails_saying(sandbox.try_open(), Corrupt, &name_of(&path));
}

#[test]
fn damaged_bytes_are_not_left_in_the_callers_buffer() {
    for (len, damaged) in [(300, 0), (5000, 0), (200_000, 150_000)] {
        let (sandbox, db, space) = Sandbox::with_space(Options::new());
        let (value, mut buffer) = (noise(1, len), vec![0; len]);
        space.put("key", &value).unwrap();
        db.close().unwrap();
        damage(&sandbox, "log", &value[damaged..][..100]);
        assert_fails(sandbox.open().space("s").unwrap().get_into("key", &mut buffer), Corrupt);
        assert!(buffer[damaged..].iter().all(|&byte| byte == 0), "of {len} bytes");
    }
}

#[test]
fn a_damaged_value_is_an_error_for_its_readers_alone() {
    for read_mode in READ_MODES {
        let sandbox = killed_after_synced_puts(read_mode);
        let name = damage(&sandbox, "log", &noise(500, 300));
        let db = sandbox.open();
        let space = db.space("s").unwrap();
        for _ in 0..2 {
            assert_fails_saying(space.get(key(500)), Corrupt, &name);
            assert_fails(space.get_pinned(key(500)), Corrupt);
            assert_fails(space.get_into(key(500), &mut [0; 300]), Corrupt);
            assert_fails(space.get_part(key(500), 100, &mut [0; 1]), Corrupt);
            assert_fails(space.get_many(&[key(499), key(500)]), Corrupt);
            assert_eq!(space.value_len(key(500)).unwrap(), Some(300));

            let mut iter = space.iter(..).unwrap();
            assert_eq!(iter.next_while(|_, _| true).unwrap(), 500);
            assert_fails(iter.next(), Corrupt);
            Expected::check_walk(iter, (501..1000).map(|n| (key(n), noise(n, 300))));
            Expected::check_walk(
                space.iter(..).unwrap().keys_only(),
                (0..1000).map(|n| (key(n), "")),
            );
            db.settle().unwrap();
        }
        space.put(key(500), "mended").unwrap();
        assert_eq!(space.get(key(500)).unwrap().unwrap(), b"mended");
    }
}

#[test]
fn a_damaged_small_value_is_not_made_good_by_moving_into_the_index() {
    let source = Sandbox::new(calm());
    let space = source.open().space("s").unwrap();
    space.put("k", "older").unwrap();
    space.db().checkpoint().unwrap();
    space.put("k", noise(0, 20)).unwrap();
    let sandbox = source.crash_image();
    damage(&sandbox, "log", &noise(0, 20));
    sandbox.open().settle().unwrap();
    assert_fails(sandbox.open().space("s").unwrap().get("k"), Corrupt);
}

#[test]
fn only_the_damaged_chunk_of_a_large_value_is_lost() {
    let (sandbox, value) = (Sandbox::new(calm()), noise(0, 300_000));
    sandbox.open().space("s").unwrap().put("k", &value).unwrap();
    let mut copy = vec![0; value.len()];
    sandbox.open().space("s").unwrap().get_into("k", &mut copy).unwrap();
    assert!(copy == value);
    damage(&sandbox, "log", &value[100_000..100_032]);
    let space = sandbox.open().space("s").unwrap();
    let mut chunk = vec![0; 64 << 10];
    assert_fails(space.get("k"), Corrupt);
    assert_fails(space.get_into("k", &mut copy), Corrupt);
    assert_fails(space.get_part("k", 1, &mut chunk), Corrupt);
    for offset in [0, 128 << 10] {
        space.get_part("k", offset, &mut chunk).unwrap();
        assert!(value[offset..].starts_with(&chunk));
    }
}

#[test]
fn damage_anywhere_in_an_index_file_gives_the_right_answer_or_an_error() {
    let sandbox = Sandbox::new(calm());
    let space = sandbox.open().space("s").unwrap();
    let entries: Vec<_> = (0..60).map(|n| (key(n), noise(n, [10, 300][n % 2]))).collect();
    entries.iter().for_each(|(key, value)| space.put(key, value).unwrap());
    drop(space);

    let [path] = &files(sandbox.path(), "index")[..] else { panic!("one index file is expected") };
    let (intact, mut errors) = (fs::read(path).unwrap(), 0);
    let mut tolerate = |error: neap::Error| {
        assert_fails_saying(Err::<(), _>(error), Corrupt, &name_of(path));
        errors += 1;
    };
    for offset in 0..intact.len() {
        edit(path, |file| {
            file.clone_from(&intact);
            file[offset] ^= 1 << (offset % 8);
        });
        let space = sandbox.open_read_only().space("s").unwrap();
        for (n, (key, value)) in entries.iter().enumerate() {
            let found = space.get(key).map(|found| assert_eq!(found.as_ref(), Some(value)));
            found.unwrap_or_else(&mut tolerate);
            let walk = |iter: neap::Iter| iter.into_iter().take(9).collect::<Result<Vec<_>, _>>();
            let up = walk(space.iter(key..).unwrap());
            let up = up.map(|found| assert!(found.iter().eq(entries[n..].iter().take(9))));
            let down = walk(space.iter(..key).unwrap().reverse());
            let down =
                down.map(|found| assert!(found.iter().eq(entries[..n].iter().rev().take(9))));
            up.and(down).unwrap_or_else(&mut tolerate);
        }
    }
    assert!(errors > intact.len());
}

#[test]
fn a_missing_emptied_or_zeroed_file_is_named() {
    let harms: [fn(&Path); 3] = [
        |path| fs::remove_file(path).unwrap(),
        |path| edit(path, Vec::clear),
        |path| edit(path, |file| file.fill(0)),
    ];
    for read_mode in READ_MODES {
        let source = Sandbox::new(calm().read_mode(read_mode));
        source.open().space("s").unwrap().put("checkpointed", noise(0, 300)).unwrap();
        let space = source.open().space("s").unwrap();
        space.put("replayed", noise(1, 300)).unwrap();
        let mut names: Vec<_> = contents(source.path()).keys().map(|path| name_of(path)).collect();
        names.retain(|name| name != "MANIFEST.copy" && name != "RESERVE");
        assert_eq!(names.len(), 4, "two segments, an index file and the manifest");

        for (name, harm) in names.iter().flat_map(|name| harms.map(|harm| (name, harm))) {
            let sandbox = source.crash_image();
            harm(&sandbox.path().join(name));
            let read = || sandbox.try_open()?.space("s")?.get_many(&["checkpointed", "replayed"]);
            assert_fails_saying(read(), Corrupt, name);
        }
    }
}

#[test]
fn a_failed_sync_stops_writes_and_recovery_writes_the_log_again() {
    let (sandbox, db, space) = Sandbox::with_space(calm().durability(Durability::Buffered));
    space.put("k", noise(1, 1000)).unwrap();
    let untroubled = sandbox.crash_image();
    sandbox.disk.fail_next(Call::Sync, Kind::Log);
    assert_fails(db.sync(), Io);
    // The disk works again, but a second sync would prove nothing.
    assert_fails(db.sync(), Io);
    assert_fails(space.put("later", "v"), Io);
    assert_eq!(space.get("k").unwrap(), Some(noise(1, 1000)));
    assert_fails(db.close(), Io);

    let writes_to_recover = |sandbox: &Sandbox| {
        let before = sandbox.disk.count(Call::Write, Kind::Log);
        let db = sandbox.open();
        assert_eq!(db.space("s").unwrap().get("k").unwrap(), Some(noise(1, 1000)));
        assert!(!sandbox.path().join("SYNC-FAILED").exists());
        sandbox.disk.count(Call::Write, Kind::Log) - before
    };
    assert!(writes_to_recover(&sandbox) > writes_to_recover(&untroubled));
}

#[test]
fn a_failed_append_is_gone_before_another_commit_can_take_its_number() {
    let (sandbox, db, space) = Sandbox::with_space(calm().durability(Durability::Buffered));
    space.put("k", "v").unwrap();
    thread::scope(|scope| {
        let hold = sandbox.disk.hold(Call::Sync, Kind::Log);
        scope.spawn(|| db.sync().unwrap());
        hold.await_catch();
        let writes = sandbox.disk.count(Call::Write, Kind::Log);
        sandbox.disk.fill_after_next(Call::Write, Kind::Log);
        scope.spawn(|| assert_fails(space.put("ghost", "v"), NoSpace));
        wait_until("it is written", || sandbox.disk.count(Call::Write, Kind::Log) > writes);
        // This needs the commit lock.
        db.usage().unwrap();
        assert_eq!(sandbox.crash_image().open().space("s").unwrap().get("ghost").unwrap(), None);
    });
}
