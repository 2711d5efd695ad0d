//! Checkpoints and merges that several threads share.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread;

use neap::internals::Sizes;
use neap::{Db, Space};

use crate::fixture::{
    Call, Expected, Kind, NEVER_MS, Sandbox, await_exact_usage, key, noise, on_demand, tiny_sizes,
};

const KEYS: usize = 3000;

/// A space of many shards, each of which has writes that wait for a checkpoint.
fn with_pending_writes(threads: usize) -> (Sandbox, Db, Space, Expected) {
    let sizes = Sizes {
        generation_bytes: 8 << 20,
        generation_log_bytes: 64 << 20,
        index_threads: Some(threads),
        tick_ms: NEVER_MS,
        ..tiny_sizes()
    };
    let (sandbox, db, space) = Sandbox::with_space(on_demand().sizes(sizes));
    let mut expected = Expected::default();
    (0..KEYS).for_each(|n| expected.put(&space, key(n), noise(n, 150)));
    db.settle().unwrap();
    (0..KEYS).step_by(2).for_each(|n| expected.put(&space, key(n), noise(KEYS + n, 150)));
    (1..KEYS).step_by(14).for_each(|n| expected.delete(&space, key(n)));
    (sandbox, db, space, expected)
}

#[test]
fn a_large_step_takes_as_many_threads_as_it_may() {
    for threads in [1, 3] {
        let (sandbox, db, _space, expected) = with_pending_writes(threads);
        // The threads that made index files, for each manifest.
        let steps = Arc::new(Mutex::new(vec![HashSet::new()]));
        let noted = steps.clone();
        let observer = move |call, name: &str| {
            let mut steps = noted.lock().unwrap();
            match call {
                Call::Create if name.ends_with(".index") => {
                    steps.last_mut().unwrap().insert(thread::current().id());
                }
                Call::Rename => steps.push(HashSet::new()),
                _ => {}
            }
        };
        db.sync().unwrap();
        sandbox.disk.observing(observer, || db.checkpoint().unwrap());
        assert_eq!(steps.lock().unwrap().iter().map(HashSet::len).max(), Some(threads));
        sandbox.check_across_reopening(db, "s", &expected);
    }
}

#[test]
fn a_failure_in_another_thread_loses_nothing_and_leaves_no_file() {
    for kind in [Kind::Index, Kind::Values] {
        for is_full in [false, true] {
            let (sandbox, db, space, expected) = with_pending_writes(3);
            sandbox.disk.spare_this_thread();
            if is_full {
                sandbox.disk.fill_after_next(Call::Write, kind);
            } else {
                sandbox.disk.fail_next(Call::Write, kind);
            }
            // The failure may meet the index job, or be overcome by using the reserve.
            let _ = db.reclaim();
            assert!(!sandbox.disk.has_failure_pending(), "{kind:?}");
            expected.check(&space);
            expected.check(&sandbox.crash_image().open().space("s").unwrap());

            db.reclaim().unwrap();
            await_exact_usage(&db, sandbox.path());
            db.verify().unwrap();
            sandbox.check_across_reopening(db, "s", &expected);
        }
    }
}
