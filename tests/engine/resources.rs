//! What a database takes from its host: memory, threads, descriptors, disk and processor time.

use std::time::Duration;
use std::{fs, thread};

use neap::internals::Sizes;
use neap::limits::MIN_MEMORY_BUDGET_BYTES;
use neap::{Db, Durability, ErrorKind, Options, ReadMode, Resources};

use crate::fixture::{
    Expected, Reading, Sandbox, assert_fails, busy, calm, child, counter, files, in_threads, key,
    noise, tiny_sizes, wait_until,
};

fn count_entries(folder: &str) -> usize {
    fs::read_dir(folder).unwrap().count()
}

fn thread_count() -> usize {
    count_entries("/proc/self/task")
}

fn descriptor_count() -> usize {
    count_entries("/proc/self/fd")
}

/// The sum of the numbers on the lines of a `status` file that hold `field`.
fn status_field(status: &str, field: &str) -> usize {
    let lines = status.lines().filter(|line| line.contains(field));
    lines.map(|line| line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()).sum()
}

fn heap_bytes() -> usize {
    1024 * status_field(&fs::read_to_string("/proc/self/status").unwrap(), "RssAnon")
}

fn load(db: &Db, count: usize) -> Expected {
    let (space, mut expected) = (db.space("s").unwrap(), Expected::default());
    (0..count).for_each(|n| expected.put(&space, key(n), noise(n, n % 300)));
    expected
}

#[test]
fn threads_descriptors_and_mappings_are_given_back() {
    child::alone(|| {
        let (threads, descriptors) = (thread_count(), descriptor_count());
        for read_mode in [ReadMode::Mapped, ReadMode::Pread] {
            let sandbox = Sandbox::new(busy().read_mode(read_mode));
            let db = sandbox.open();
            load(&db, 3000).check(&db.space("s").unwrap());
            assert!(thread_count() > threads && descriptor_count() > descriptors);
            assert_fails(sandbox.try_open(), ErrorKind::Locked);
            db.close().unwrap();

            // A thread stays listed for a moment after it has been joined.
            wait_until("the threads have ended", || thread_count() == threads);
            assert_eq!(descriptor_count(), descriptors);
            let mappings = fs::read_to_string("/proc/self/maps").unwrap();
            assert!(!mappings.contains(sandbox.path().to_str().unwrap()), "{mappings}");
        }
    });
}

#[test]
fn there_may_be_more_files_than_descriptors() {
    child::alone(|| {
        let limit = libc::rlimit { rlim_cur: 300, rlim_max: 300 };
        // SAFETY: the pointer is to a live `rlimit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
        for read_mode in [ReadMode::Mapped, ReadMode::Pread] {
            let sizes = Sizes { first_segment_bytes: 4200, segment_bytes: 4200, ..tiny_sizes() };
            let sandbox = Sandbox::new(busy().sizes(sizes).read_mode(read_mode));
            let db = sandbox.open();
            let (space, mut expected) = (db.space("s").unwrap(), Expected::default());
            for n in 0..400 {
                expected.put(&space, key(n), noise(n, 30_000));
                db.settle().unwrap();
            }
            assert!(files(sandbox.path(), "log").len() >= 400);
            sandbox.check_across_reopening(db, "s", &expected);
        }
    });
}

#[test]
fn memory_follows_the_budget_and_not_the_data() {
    const BUDGET_BYTES: usize = 8 << 20;
    /// Merging's buffers, which the allocator keeps for each thread that has merged.
    const FIXED_BYTES: usize = 24 << 20;
    const KEYS: usize = 600_000;
    child::alone(|| {
        let options = Options::new().durability(Durability::Buffered).memory_budget(BUDGET_BYTES);
        let sandbox = Sandbox::new(options);
        let before = heap_bytes();
        let check_memory = |db: &Db| {
            let counted = Reading::of(db).get("memory_used_bytes") as usize;
            assert!(counted <= BUDGET_BYTES, "{counted} bytes are counted");
            let heap = heap_bytes().saturating_sub(before);
            assert!(heap <= BUDGET_BYTES + FIXED_BYTES, "the heap has grown by {heap} bytes");
            counted
        };

        let db = sandbox.open();
        let (space, mut peak) = (db.space("s").unwrap(), 0);
        for n in 0..KEYS {
            space.put(noise(n, 64), noise(n, 40)).unwrap();
            if n % 5000 == 0 {
                peak = peak.max(check_memory(&db));
            }
        }
        assert!(peak > BUDGET_BYTES / 4, "only {peak} bytes were ever counted");
        db.close().unwrap();

        let db = sandbox.open();
        let mut iter = db.space("s").unwrap().iter(..).unwrap();
        assert_eq!(iter.next_while(|key, value| key.starts_with(value)).unwrap(), KEYS);
        check_memory(&db);
    });
}

#[test]
fn databases_share_one_budget() {
    let resources = Resources::new(MIN_MEMORY_BUDGET_BYTES).unwrap();
    let options = calm().durability(Durability::Buffered).resources(&resources);
    let sandboxes = [(); 4].map(|()| Sandbox::new(options.clone()));
    let dbs = sandboxes.each_ref().map(Sandbox::open);
    let used = |db: &Db| Reading::of(db).get("memory_used_bytes") as usize;
    load(&dbs[0], 1000);
    assert!(used(&dbs[1]) > 0 && used(&dbs[1]) == used(&dbs[0]));

    let expected = in_threads(4, |n| {
        let (space, mut expected) = (dbs[n].space("s").unwrap(), Expected::default());
        for step in 0..20_000 {
            expected.put(&space, key(step), noise(n, 20));
            if step % 500 == 0 {
                assert!(used(&dbs[n]) <= MIN_MEMORY_BUDGET_BYTES * 3 / 2, "{}", used(&dbs[n]));
            }
        }
        expected
    });
    // Each goes on working after those before it have closed.
    for ((sandbox, db), expected) in sandboxes.iter().zip(dbs).zip(expected) {
        sandbox.check_across_reopening(db, "s", &expected);
    }
    assert_eq!(used(&sandboxes[0].open()), 0);
}

#[test]
fn databases_share_their_threads() {
    child::alone(|| {
        let most = 2 * thread::available_parallelism().unwrap().get().max(3);
        let before = thread_count();
        let resources = Resources::new(64 << 20).unwrap();
        let sandboxes: Vec<_> =
            (0..most).map(|_| Sandbox::new(busy().resources(&resources))).collect();
        let mut dbs: Vec<_> = sandboxes.iter().map(Sandbox::open).collect();
        assert!(thread_count() <= before + most);
        while let Some(db) = dbs.pop() {
            db.space("s").unwrap().put("k", "v").unwrap();
            wait_until("it checkpoints by itself", || Reading::of(&db).get("runs") == 1);
        }
        wait_until("the threads have ended", || thread_count() == before);
    });
}

#[test]
fn hot_keys_stay_readable_under_an_old_snapshot() {
    let sandbox = Sandbox::new(calm().durability(Durability::Buffered).memory_budget(32 << 20));
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    let mut views = Vec::new();
    for n in 0..1_000_000usize {
        space.put(key(n % 5), n.to_be_bytes()).unwrap();
        if [4, 5119, 5124, 200_004].contains(&n) {
            views.push((n - 4, db.snapshot().unwrap().view(&space).unwrap()));
        }
    }
    let from =
        |first: usize| (first..first + 5).map(|n| (key(n % 5), Some(n.to_be_bytes().into())));
    for (first, view) in &views {
        from(*first).collect::<Expected>().check(view);
        (0..2000).for_each(|_| assert_eq!(counter(view.get(key(0)).unwrap()), *first));
    }
    assert!(Reading::of(&db).get("memory_used_bytes") <= 32 << 20);
    sandbox.check_across_reopening(db, "s", &from(999_995).collect());
}

#[test]
fn dead_files_go_by_themselves_once_no_reader_holds_them() {
    let sandbox = Sandbox::new(busy());
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    let expected = load(&db, 10_000);
    let view = db.snapshot().unwrap().view(&space).unwrap();
    space.clear().unwrap();
    wait_until("the index is empty", || Reading::of(&db).log_segments() <= 2);
    expected.check(&view);

    drop(view);
    let count = |extension| files(sandbox.path(), extension).len();
    wait_until("the files are removed", || count("log") <= 2 && count("index") == 0);
}

#[test]
fn an_idle_database_does_no_work() {
    child::alone(|| {
        let sandbox = Sandbox::new(busy());
        let db = sandbox.open();
        load(&db, 3000);
        let activity = || {
            let tasks = fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path());
            let statuses = tasks.map(|task| fs::read_to_string(task.join("status")).unwrap());
            let ours: Vec<_> = statuses.filter(|status| status.contains("neap-")).collect();
            let are_asleep = ours.len() == 5 && ours.iter().all(|ours| ours.contains("sleeping"));
            are_asleep.then(|| (status_field(&ours.concat(), "ctxt_switch"), sandbox.disk.total()))
        };
        wait_until("nothing wakes for a hundred ticks", || {
            let before = activity();
            thread::sleep(Duration::from_millis(100 * tiny_sizes().tick_ms));
            before.is_some() && activity() == before
        });
        assert_eq!(Reading::of(&sandbox.crash_image().open()).get("replayed_commits"), 0);
    });
}

#[test]
fn a_small_database_has_small_files() {
    let sandbox = Sandbox::new(Options::new());
    for n in 0..20 {
        sandbox.open().space("s").unwrap().put(key(n), "v").unwrap();
    }
    let entries = fs::read_dir(sandbox.path()).unwrap();
    let bytes: u64 = entries.map(|entry| entry.unwrap().metadata().unwrap().len()).sum();
    assert!(bytes < 128 << 10, "{bytes} bytes");
}

#[test]
fn runs_that_never_close_do_not_pile_up_segments() {
    let (mut sandbox, mut expected) = (Sandbox::new(Options::new()), Expected::default());
    for n in 0..100 {
        let db = sandbox.open();
        expected.put(&db.space("s").unwrap(), key(n), "v");
        let killed = sandbox.crash_image();
        drop(db);
        sandbox = killed;
        assert!(files(sandbox.path(), "log").len() <= 20);
    }
    expected.check(&sandbox.open().space("s").unwrap());
}
