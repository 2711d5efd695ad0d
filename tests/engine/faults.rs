//! Real faults: a full file system, the process's limits, and a folder that cannot be written.
//!
//! The full file system is a small tmpfs, or else the one that is mounted at `NEAP_SMALL_DISK`.

use std::collections::VecDeque;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use neap::ErrorKind::{Io, NoSpace};
use neap::{Batch, Db, Durability, Options, Space};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tempfile::TempDir;

use crate::fixture::{
    Clock, Expected, assert_fails, assert_fails_saying, busy, child, in_threads, key, noise,
};
use crate::tables;

fn mount(arguments: &[&str], path: &Path) {
    assert!(Command::new("mount").args(arguments).arg(path).status().unwrap().success());
}

/// Gives `test` a folder on a small file system, and the bytes that are free there.
fn on_small_disk(test: impl FnOnce(&Path, usize)) {
    child::with_mounts(|| {
        let place = env::var_os("NEAP_SMALL_DISK").map_or_else(
            || {
                // Only this process sees it, so it can hide the temporary folder.
                mount(&["-t", "tmpfs", "-o", "size=32M", "small"], &env::temp_dir());
                env::temp_dir()
            },
            Into::into,
        );
        let folder = TempDir::new_in(place).unwrap();
        let free = rustix::fs::statvfs(folder.path()).unwrap();
        test(folder.path(), (free.f_bavail * free.f_frsize) as usize);
    });
}

fn open(folder: &Path) -> (Db, Space) {
    let db = Db::open(folder.join("db"), Options::new().durability(Durability::Buffered)).unwrap();
    let space = db.space("s").unwrap();
    (db, space)
}

fn scattered_key(n: usize) -> Vec<u8> {
    noise(n, 16)
}

/// Puts keys from `first` on until that is refused, and returns the one that was.
fn fill(space: &Space, first: usize, value_bytes: usize) -> usize {
    let put = |n: usize| space.put(scattered_key(n), noise(n, value_bytes));
    let refused = (first..).find(|&n| {
        put(n).is_err_and(|error| {
            assert_eq!(error.kind(), NoSpace, "{error}");
            true
        })
    });
    refused.unwrap()
}

fn check(space: &Space, end: usize, value_bytes: usize, is_there: impl Fn(usize) -> bool) {
    for n in 0..=end {
        let expected = (n < end && is_there(n)).then(|| noise(n, value_bytes));
        assert!(space.get(scattered_key(n)).unwrap() == expected, "key {n} of {end}");
    }
    space.db().verify().unwrap();
}

/// Fills the disk, reopens, has `delete` remove about half, and fills that half again.
fn deleting_makes_room(value_bytes: usize, delete: fn(&Space, usize), stays: fn(usize) -> bool) {
    on_small_disk(|folder, free_bytes| {
        let (db, space) = open(folder);
        let full = fill(&space, 0, value_bytes);
        assert!(full * (value_bytes + 40) > free_bytes / 2, "only {full} keys fit");
        check(&space, full, value_bytes, |_| true);
        db.close().unwrap();

        let (db, space) = open(folder);
        delete(&space, full);
        let full_again = fill(&space, full, value_bytes);
        assert!(full_again - full > full / 4, "{full} keys fit, and then {full_again}");
        db.close().unwrap();
        check(&open(folder).1, full_again, value_bytes, |n| n >= full || stays(n));
    });
}

fn delete_odd(space: &Space, count: usize) {
    (1..count).step_by(2).for_each(|n| space.delete(scattered_key(n)).unwrap());
}

fn delete_upper_half(space: &Space, _: usize) {
    space.delete_range([0x80]..).unwrap();
}

#[test]
fn deletes_of_large_values_make_room_on_a_full_disk() {
    deleting_makes_room(1000, delete_odd, |n| n.is_multiple_of(2));
}

#[test]
fn deletes_of_small_values_make_room_on_a_full_disk() {
    deleting_makes_room(60, delete_odd, |n| n.is_multiple_of(2));
}

#[test]
fn deletes_of_the_longest_inline_values_make_room_on_a_full_disk() {
    deleting_makes_room(256, delete_odd, |n| n.is_multiple_of(2));
}

#[test]
fn a_range_delete_of_large_values_makes_room_on_a_full_disk() {
    deleting_makes_room(1000, delete_upper_half, |n| scattered_key(n)[0] < 0x80);
}

#[test]
fn a_range_delete_of_small_values_makes_room_on_a_full_disk() {
    deleting_makes_room(60, delete_upper_half, |n| scattered_key(n)[0] < 0x80);
}

#[test]
fn a_disk_that_something_else_fills_still_takes_deletes_and_then_puts() {
    on_small_disk(|folder, free_bytes| {
        let (db, space) = open(folder);
        let (doomed, count) = (db.space("doomed").unwrap(), free_bytes / 8000);
        for n in 0..count {
            space.put(scattered_key(n), noise(n, 1000)).unwrap();
        }
        (0..count).for_each(|n| doomed.put(key(n), noise(n, 1000)).unwrap());
        let hog = |name| {
            let mut file = fs::File::create(folder.join(name)).unwrap();
            let error = io::copy(&mut io::repeat(1), &mut file).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        };
        hog("first");
        let full = fill(&space, count, 1000);
        hog("second");
        db.sync().unwrap();
        db.drop_space("doomed").unwrap();
        let full_again = fill(&space, full, 1000);
        assert!(full_again - full > count / 2, "{full} keys fit, and then {full_again}");

        fs::remove_file(folder.join("first")).unwrap();
        space.put(scattered_key(full_again), noise(full_again, 1000)).unwrap();
        db.close().unwrap();
        check(&open(folder).1, full_again + 1, 1000, |_| true);
    });
}

#[test]
fn overwrites_go_on_for_ever_on_a_disk_that_is_half_live() {
    on_small_disk(|folder, free_bytes| {
        let ((_db, space), count) = (open(folder), free_bytes / 2000);
        let mut rng = fastrand::Rng::with_seed(0);
        for n in (0..count).chain((0..6 * count).map(|_| rng.usize(..count))) {
            space.put(scattered_key(n), noise(n, 1000)).unwrap();
        }
        check(&space, count, 1000, |_| true);
    });
}

#[test]
fn deleting_one_key_and_trying_again_comes_to_an_end() {
    on_small_disk(|folder, _| {
        let (db, space) = open(folder);
        let full = fill(&space, 0, 10_000);
        let deleted = (0..full / 4).find(|&n| {
            space.delete(scattered_key(n)).unwrap();
            space.put(scattered_key(full), noise(full, 10_000)).is_ok()
        });
        let deleted = deleted.expect("a quarter of the keys are gone, and still no put fits");
        check(&space, full + 1, 10_000, |n| n > deleted);
        db.close().unwrap();
    });
}

#[test]
fn a_space_can_be_dropped_however_the_reserve_has_been_spent() {
    on_small_disk(|folder, free_bytes| {
        let (db, space) = open(folder);
        (0..free_bytes / 4000).for_each(|n| space.put(scattered_key(n), noise(n, 1000)).unwrap());
        // These keep all that is deleted, and a rival takes each block that comes free.
        let (snapshot, _consumer) = (db.snapshot().unwrap(), db.consumer("stuck").unwrap());
        let mut rival = fs::File::create(folder.join("rival")).unwrap();
        let mut take_all = || assert!(io::copy(&mut io::repeat(1), &mut rival).is_err());
        take_all();
        let full = fill(&space, free_bytes / 4000, 1000);
        for n in 0..300 {
            let _ = space.delete(scattered_key(n));
            assert_fails(space.put(scattered_key(full), [0; 100_000]), NoSpace);
            take_all();
        }
        drop(snapshot);
        db.remove_consumer("stuck").unwrap();
        db.drop_space("s").unwrap();
        assert!(fill(&db.space("s").unwrap(), 0, 1000) > full / 2);
    });
}

#[test]
fn a_table_gives_space_back_on_a_full_disk() {
    on_small_disk(|folder, _| {
        let (db, space) = open(folder);
        let table = db.table("t", &tables::definition()).unwrap();
        let set =
            |s, x| tables::set(&table, serde_json::json!({"h": "a", "s": s, "g": "g", "x": x}));
        let start = table.subscribe("me").unwrap();
        (0..200).for_each(|s| _ = set(s, (s >= 100).then_some(0)).unwrap());
        table.expire().unwrap();
        fill(&space, 0, 1000);
        assert_fails((200..).map(|s| set(s, None)).find(Result::is_err).unwrap(), NoSpace);

        (0..100).for_each(|s| assert!(table.delete("a", s).unwrap().is_some()));
        table.acknowledge("me", start + 100).unwrap();
        table.expire().unwrap();
        assert_eq!(tables::events(&table, 0), []);
        db.drop_table("t").unwrap();
    });
}

#[test]
fn expired_keys_make_room_on_a_full_disk() {
    on_small_disk(|folder, _| {
        let clock = Clock::new();
        let db = Db::open(
            folder.join("db"),
            clock.drive(Options::new().durability(Durability::Buffered)),
        )
        .unwrap();
        let space = db.space_with("s", "ttl=1h".parse().unwrap()).unwrap();
        let full = fill(&space, 0, 4000);
        clock.advance(2 * 3_600_000);
        db.reclaim().unwrap();
        assert!(fill(&space, full, 4000) - full > full / 2);
    });
}

#[test]
fn racing_writers_of_both_durabilities_share_a_full_disk() {
    on_small_disk(|folder, free_bytes| {
        let (db, space) = open(folder);
        // Each keeps a window of keys. Together the windows are more than fits.
        let (threads, window) = (8, free_bytes / 8 / 20_000);
        let kept = in_threads(threads, |thread| {
            let mut kept = VecDeque::new();
            for n in (thread..).step_by(threads).take(2 * window) {
                let mut batch = Batch::new();
                batch.put(&space, scattered_key(n), noise(n, 20_000)).unwrap();
                let durability = [Durability::Buffered, Durability::Synced][thread % 2];
                match db.commit_with(&batch, durability) {
                    Ok(_) => kept.push_back(n),
                    refused => {
                        assert_fails(refused, NoSpace);
                        kept.pop_front()
                            .into_iter()
                            .for_each(|old| space.delete(scattered_key(old)).unwrap());
                    }
                }
            }
            kept
        });
        db.close().unwrap();
        check(&open(folder).1, 2 * window * threads, 20_000, |n| kept[n % threads].contains(&n));
    });
}

/// Runs `work` under a lower limit.
fn limited(resource: Resource, limit: usize, work: impl FnOnce()) {
    let before = getrlimit(resource);
    setrlimit(resource, Rlimit { current: Some(limit as u64), ..before }).unwrap();
    work();
    setrlimit(resource, before).unwrap();
}

#[test]
fn a_limit_on_file_size_gives_errors_and_no_signal() {
    child::alone(|| {
        let (folder, mut expected) = (TempDir::new().unwrap(), Expected::default());
        let (db, space) = open(folder.path());
        limited(Resource::Fsize, 1 << 20, || {
            (0..5000).for_each(|n| expected.put(&space, key(n), noise(n, 1000)));
            assert_fails(space.put("large", noise(0, 2 << 20)), NoSpace);
            expected.put(&space, "small", "v");
        });
        limited(Resource::Fsize, 0, || {
            assert_fails(space.put("small", "changed"), NoSpace);
            assert_fails(db.reclaim(), NoSpace);
            expected.check(&space);
        });
        expected.put(&space, "large", noise(0, 2 << 20));
        db.close().unwrap();
        expected.check(&open(folder.path()).1);
    });
}

#[test]
fn a_limit_on_descriptors_gives_errors_that_pass() {
    child::alone(|| {
        let (folder, mut expected) = (TempDir::new().unwrap(), Expected::default());
        let (in_use, mut errors) = (fs::read_dir("/proc/self/fd").unwrap().count() - 1, 0);
        let mut tolerate = |result: neap::Result<()>| {
            errors += result.is_err() as usize;
            result
                .map_err(|error| assert_fails_saying(Err::<(), _>(error), Io, "open files"))
                .is_ok()
        };
        for spare in 0..12 {
            limited(Resource::Nofile, in_use + spare, || {
                tolerate(Db::open(&folder, busy()).and_then(|db| db.close()));
            });
            let db = Db::open(&folder, busy()).unwrap();
            let space = db.space("s").unwrap();
            let mut written = Vec::new();
            limited(Resource::Nofile, in_use + spare, || {
                let numbers = 300 * spare..300 * (spare + 1);
                written.extend(numbers.filter(|&n| tolerate(space.put(key(n), noise(n, 500)))));
                tolerate(db.reclaim());
            });
            expected.extend(written.into_iter().map(|n| (key(n), Some(noise(n, 500)))));
            expected.put(&space, "resumed", noise(spare, 500));
            expected.check(&space);
            db.close().unwrap();
        }
        assert!(errors > 0);
        expected.check(&Db::open(&folder, busy()).unwrap().space("s").unwrap());
    });
}

#[test]
fn a_folder_that_cannot_be_written_can_be_read_verified_and_backed_up() {
    on_small_disk(|folder, _| {
        let (mut expected, path) = (Expected::default(), folder.join("db"));
        let (db, space) = open(folder);
        (0..100).for_each(|n| expected.put(&space, key(n), noise(n, 300)));
        db.close().unwrap();
        mount(&["--bind", "-o", "ro", path.to_str().unwrap()], &path);

        let write = || Db::open(&path, Options::new())?.space("s")?.put("k", "v");
        assert_fails_saying(write(), Io, "Read-only file system");
        assert_fails_saying(Db::open(path.join("new"), Options::new()), Io, "Read-only");
        let db = Db::open(&path, Options::new().read_only(true)).unwrap();
        expected.check(&db.space("s").unwrap());
        db.verify().unwrap();
        db.backup(folder.join("backup")).unwrap();
        expected
            .check(&Db::open(folder.join("backup"), Options::new()).unwrap().space("s").unwrap());
        db.close().unwrap();
        assert!(Command::new("umount").arg("--lazy").arg(path).status().unwrap().success());
    });
}
