//! The checker's own tests. Each has a history that it must accept, and one like it that it must not.

use std::ops::Range;

use super::checker::check;
use super::history::Call::{self, Close, Conflict, Read, Refused, Reopen};
use super::history::Change::{self, DeleteRange, Merge, Put};
use super::history::Fact::{self, Exists, Holds, LastCommit};
use super::history::{Event, Key, Value, merged};

const A: Value = Value::new(1).unwrap();
const B: Value = Value::new(2).unwrap();

/// Checks `calls`, each from a thread of its own, with either of two calls added.
#[track_caller]
fn assert_tells_apart(
    calls: &[(Range<u64>, Call)],
    good: (Range<u64>, Call),
    bad: (Range<u64>, Call),
) {
    let check_with = |last| {
        let calls = [&[(0..1, Call::Create(0))], calls, &[last]].concat();
        let thread = |(Range { start, end }, call)| vec![Event { start, end, call }];
        check(&Vec::from_iter(calls.into_iter().map(thread)))
    };
    assert_eq!(check_with(good), Ok(()));
    assert!(check_with(bad).is_err());
}

fn commit(conditions: &[Fact], changes: &[Change], result: Option<Fact>) -> Call {
    Call::Commit { conditions: conditions.into(), changes: changes.into(), result }
}

fn put(key: Key, value: Value) -> Call {
    commit(&[], &[Put(key, value)], None)
}

fn get(key: Key, value: Option<Value>) -> Call {
    Read(vec![Holds(key, value)])
}

#[test]
fn a_stale_read_is_rejected() {
    assert_tells_apart(&[(10..20, put(0, A))], (15..40, get(0, None)), (30..40, get(0, None)));
}

#[test]
fn a_read_from_the_future_is_rejected() {
    let exists = || Read(vec![Exists(0, true)]);
    assert_tells_apart(&[(30..40, put(0, A))], (10..35, exists()), (10..20, exists()));
}

#[test]
fn a_write_that_is_seen_and_then_unseen_is_rejected() {
    let calls = [(10..90, put(0, A)), (20..30, get(0, Some(A)))];
    assert_tells_apart(&calls, (25..50, get(0, None)), (40..50, get(0, None)));
}

#[test]
fn half_a_batch_is_rejected() {
    let calls = [(10..90, commit(&[], &[Put(0, A), Put(1, A)], None))];
    let read = |second| (20..30, Read(vec![Holds(0, Some(A)), Holds(1, second)]));
    assert_tells_apart(&calls, read(Some(A)), read(None));
}

#[test]
fn readers_that_disagree_on_the_order_are_rejected() {
    let read = |first, second| (30..70, Read(vec![Holds(0, first), Holds(1, second)]));
    let calls = [(10..90, put(0, A)), (11..91, put(1, A)), read(Some(A), None)];
    assert_tells_apart(&calls, read(None, None), read(None, Some(A)));
}

#[test]
fn a_key_that_outlives_a_range_delete_is_rejected() {
    let calls = [(10..20, put(1, A)), (30..40, commit(&[], &[DeleteRange(0..2)], None))];
    assert_tells_apart(&calls, (50..60, get(1, None)), (50..60, get(1, Some(A))));
}

#[test]
fn a_lost_merge_is_rejected() {
    let merge = |operand, old| {
        (10..90, commit(&[], &[Merge(0, operand)], Some(Holds(0, Some(merged(old, operand))))))
    };
    assert_tells_apart(&[merge(A, None)], merge(B, Some(merged(None, A))), merge(B, None));
}

#[test]
fn a_write_skew_is_rejected() {
    let calls = [(10..90, commit(&[Holds(0, None)], &[Put(1, A)], None))];
    let skewed = commit(&[Holds(1, None)], &[Put(0, A)], None);
    assert_tells_apart(&calls, (20..80, Conflict(vec![Holds(1, None)])), (20..80, skewed));
}

#[test]
fn a_conflict_without_a_cause_is_rejected() {
    let conflict = |key| (20..80, Conflict(vec![Holds(key, None)]));
    assert_tells_apart(&[(10..90, put(0, A))], conflict(0), conflict(1));
}

#[test]
fn commit_numbers_against_the_order_of_the_values_are_rejected() {
    let put = |value, number| (10..20, commit(&[], &[Put(0, value)], Some(LastCommit(number))));
    let calls = [put(A, 2), put(B, 1)];
    assert_tells_apart(&calls, (30..40, get(0, Some(A))), (30..40, get(0, Some(B))));
}

#[test]
fn a_call_that_succeeds_after_closing_is_rejected() {
    assert_tells_apart(&[(10..20, Close)], (15..40, put(0, A)), (30..40, put(0, A)));
}

#[test]
fn a_refusal_before_closing_is_rejected() {
    assert_tells_apart(&[(30..40, Close)], (10..35, Refused), (10..20, Refused));
}

#[test]
fn a_write_that_closing_loses_is_rejected() {
    let calls = [(10..40, put(0, A)), (20..30, Close), (50..60, Reopen)];
    assert_tells_apart(&calls, (70..80, get(0, Some(A))), (70..80, get(0, None)));
}

#[test]
fn a_refused_write_that_takes_effect_is_rejected() {
    let calls = [(10..40, Refused), (20..30, Close), (50..60, Reopen)];
    let last_commit = |number| (70..80, Read(vec![LastCommit(number)]));
    assert_tells_apart(&calls, last_commit(0), last_commit(1));
}
