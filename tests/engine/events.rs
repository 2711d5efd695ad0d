//! Events reach the listener and the `log` crate.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread;

use neap::{Db, ErrorKind, Level};

use crate::fixture::{
    Heard, Reading, Sandbox, busy, calm, child, files, key, never_idle, noise, wait_until,
};

#[test]
fn events_reach_the_listener_and_the_log_crate() {
    child::alone(|| {
        let (heard, logged) = (Heard::default(), Box::leak(Box::<Heard>::default()));
        log::set_logger(logged).unwrap();
        log::set_max_level(log::LevelFilter::Debug);
        let sandbox = Sandbox::new(heard.listening(calm()));
        sandbox.open().space("s").unwrap().put("k", "v").unwrap();

        let events = [
            (Level::Info, "opened"),
            (Level::Debug, "checkpointed through commit 2"),
            (Level::Info, "closed"),
        ];
        for (level, words) in events {
            assert!(heard.has(level, words), "{words}");
            assert!(logged.has(level, &format!("neap {:?}: {words}", sandbox.path())), "{words}");
        }
    });
}

#[test]
fn damage_met_in_the_background_is_reported_and_counted() {
    let source = Sandbox::new(calm());
    let space = source.open().space("s").unwrap();
    space.put("k", noise(0, 20)).unwrap();
    let sandbox = source.crash_image();
    let path = &files(sandbox.path(), "log")[0];
    let mut log = std::fs::read(path).unwrap();
    let offset = log.windows(20).position(|window| window == noise(0, 20)).unwrap();
    log[offset] ^= 1;
    std::fs::write(path, log).unwrap();

    let heard = Heard::default();
    let db = Db::open(sandbox.path(), heard.listening(busy())).unwrap();
    wait_until("the damage is reported", || heard.has(Level::Error, path.to_str().unwrap()));
    assert!(Reading::of(&db).get("background_errors_total") > 0);
    db.space("s").unwrap().put("other", "v").unwrap();
}

#[test]
fn a_listener_may_read_but_not_write_sync_or_close() {
    let (handle, outcomes) = (Arc::new(OnceLock::<Db>::new()), Arc::new(OnceLock::new()));
    let (shared, results) = (handle.clone(), outcomes.clone());
    let sandbox = Sandbox::new(calm().on_event(move |_| {
        let Some(db) = shared.get() else { return };
        results.get_or_init(|| {
            let space = db.space("s").unwrap();
            let calls = [space.put("k", "w"), db.sync(), db.checkpoint(), db.close()];
            (space.get("k").unwrap(), calls.map(|result| result.map_err(|error| error.kind())))
        });
    }));
    let db = handle.get_or_init(|| sandbox.open());
    db.space("s").unwrap().put("k", "v").unwrap();
    db.checkpoint().unwrap();
    db.close().unwrap();
    assert_eq!(outcomes.get(), Some(&(Some("v".into()), [Err(ErrorKind::InvalidArgument); 4])));
}

#[test]
fn a_listener_that_panics_stops_nothing() {
    let sandbox = Sandbox::new(calm().on_event(|_| std::panic::resume_unwind(Box::new(()))));
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    db.checkpoint().unwrap();
    space.put("k", "v").unwrap();
    db.close().unwrap();
}

#[test]
fn a_writer_that_does_a_checkpoint_leaves_its_events_to_another_thread() {
    let (writer, strays) = (thread::current().id(), Arc::new(AtomicUsize::new(0)));
    let (heard, counted) = (Arc::new(AtomicUsize::new(0)), strays.clone());
    let seen = heard.clone();
    let (_sandbox, db, space) = Sandbox::with_space(never_idle().on_event(move |event| {
        if event.level == Level::Debug {
            counted.fetch_add((thread::current().id() == writer).into(), SeqCst);
            seen.fetch_add(1, SeqCst);
        }
    }));
    (0..50_000).for_each(|n| space.put(key(n), "").unwrap());
    wait_until("every checkpoint has been told", || {
        heard.load(SeqCst) as u64 == Reading::of(&db).tasks("checkpoint")
    });
    assert_eq!(strays.load(SeqCst), 0);
}
