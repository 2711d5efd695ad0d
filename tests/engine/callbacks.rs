//! Merge operators and filters that are missing or misbehave.

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Duration;

use neap::ErrorKind::{self, InvalidArgument};
use neap::{Batch, Candidate, Level, MergeOp, Space, SpaceOptions, Verdict};

use crate::fixture::{Expected, Heard, Sandbox, assert_fails_saying, calm, key, wait_until};

type Outcomes = (Option<Vec<u8>>, Vec<Result<(), ErrorKind>>);

/// Reads, and then tries every call that could wait for the thread that it runs on.
fn misbehave(space: &Space) -> Outcomes {
    let (db, mut batch) = (space.db(), Batch::new());
    batch.put(space, "k", "w").unwrap();
    let calls = [
        space.put("k", "w"),
        space.merge("k", MergeOp::Append, "w").map(drop),
        space.compare_and_swap("k", None, None).map(drop),
        space.remove_filter(),
        db.commit(&batch).map(drop),
        db.space("new").map(drop),
        db.space_with("s", SpaceOptions::new().keep_newest(1, 1)).map(drop),
        db.drop_space("s"),
        db.consumer("new").map(drop),
        db.changes_after(0).unwrap().read(Duration::ZERO, |_| true).map(drop),
        db.sync(),
        db.checkpoint(),
        db.reclaim(),
        db.close(),
    ];
    let kinds = calls.into_iter().map(|result| result.map_err(|error| error.kind()));
    (db.space("s").unwrap().get("k").unwrap(), kinds.collect())
}

#[test]
fn an_operator_and_a_filter_may_read_but_not_write_sync_or_close() {
    let (_sandbox, db, space) = Sandbox::with_space(calm());
    space.put("k", "v").unwrap();
    let outcomes = Arc::new([OnceLock::new(), OnceLock::new()]);
    let (own, results) = (space.clone(), outcomes.clone());
    let operator = move |_: &[u8], _: Option<&[u8]>, _: &[u8]| {
        results[0].get_or_init(|| misbehave(&own));
        Some("v".into())
    };
    space.set_merge_operator(operator).unwrap();
    space.merge("k", MergeOp::Custom, "").unwrap();
    let (own, results) = (space.clone(), outcomes.clone());
    let filter = move |_: &mut Candidate<'_>| {
        results[1].get_or_init(|| misbehave(&own));
        Verdict::Keep
    };
    space.set_filter(filter).unwrap();
    db.reclaim().unwrap();

    for outcome in outcomes.iter() {
        assert_eq!(outcome.get(), Some(&(Some("v".into()), vec![Err(InvalidArgument); 14])));
    }
    db.close().unwrap();
    assert_eq!(Arc::strong_count(&outcomes), 1, "closing lets go of the callbacks");
}

#[test]
fn an_operator_that_panics_refuses_its_commit_and_stops_nothing() {
    let (sandbox, db, space) = Sandbox::with_space(calm());
    space.set_merge_operator(|_, _, _| resume_unwind(Box::new(()))).unwrap();
    let (mut batch, mut expected) = (Batch::new(), Expected::default());
    batch.put(&space, "first", "v").unwrap();
    batch.merge(&space, "second", MergeOp::Custom, "v").unwrap();
    assert_fails_saying(db.commit(&batch), InvalidArgument, "panicked");
    expected.put(&space, "third", "v");
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn a_filter_that_panics_is_reported_and_stops_nothing() {
    let heard = Heard::default();
    let (sandbox, db, space) = Sandbox::with_space(heard.listening(calm()));
    let mut expected = Expected::default();
    expected.put(&space, "first", "v");
    space.set_filter(|_| resume_unwind(Box::new(()))).unwrap();
    db.reclaim().unwrap();
    assert!(heard.has(Level::Error, "the filter of \"s\" panicked"));
    expected.put(&space, "second", "v");
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn a_database_opens_and_reads_without_its_operator() {
    let (sandbox, db, space) = Sandbox::with_space(calm());
    space
        .set_merge_operator(|key, value, operand| Some([value.unwrap_or(key), operand].concat()))
        .unwrap();
    (0..40).for_each(|n| drop(space.merge(key(n % 10), MergeOp::Custom, "+").unwrap()));
    let entries = (0..10).map(|n| (key(n), Some([key(n), "++++".into()].concat())));
    sandbox.check_across_reopening(db, "s", &entries.collect());
    let merge = sandbox.open().space("s").unwrap().merge(key(0), MergeOp::Custom, "+");
    assert_fails_saying(merge, InvalidArgument, "has not been set");
}

#[test]
fn a_running_filter_may_hold_the_last_handle() {
    let (sandbox, db, space) = Sandbox::with_space(calm());
    space.put("k", "v").unwrap();
    let ((reached, has_reached), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel::<()>());
    let (may_go_on, own) = (Mutex::new(may_go_on), space.clone());
    let filter = move |_: &mut Candidate<'_>| {
        reached.send(own.name().to_owned()).unwrap();
        let _ = may_go_on.lock().unwrap().recv();
        Verdict::Keep
    };
    space.set_filter(filter).unwrap();
    has_reached.recv().unwrap();
    db.drop_space("s").unwrap();
    drop((db, space, go_on));
    wait_until("the database has closed", || sandbox.try_open().is_ok());
}
