//! Merges, conditions and transactions are atomic, however they race.

use neap::ErrorKind::{Conflict, InvalidArgument};
use neap::{Batch, Durability, MergeOp, Result, Space};

use crate::fixture::{
    Expected, Sandbox, assert_fails, assert_fails_saying, busy, calm, during, in_threads, key,
};

const THREADS: usize = 4;

fn number(value: Option<&[u8]>) -> u64 {
    value.map_or(0, |bytes| u64::from_le_bytes(bytes[..8].try_into().unwrap()))
}

fn until_no_conflict(mut attempt: impl FnMut() -> Result<u64>) {
    while let Err(error) = attempt() {
        assert_eq!(error.kind(), Conflict, "{error}");
    }
}

/// Adds one to a counter, in the `way`th of the ways that there are.
fn increment(space: &Space, key: &[u8], way: usize) {
    let (db, one) = (space.db(), 1_u64.to_le_bytes());
    match way % 5 {
        0 => drop(space.merge(key, MergeOp::Add, one).unwrap()),
        1 => drop(space.merge(key, MergeOp::Custom, "").unwrap()),
        2 => {
            let mut batch = Batch::new();
            batch.merge(space, key, MergeOp::Add, one).unwrap();
            db.commit_with(&batch, Durability::Synced).unwrap();
        }
        3 => loop {
            let old = space.get(key).unwrap();
            let new = (number(old.as_deref()) + 1).to_le_bytes();
            if space.compare_and_swap(key, old.as_deref(), Some(&new)).unwrap() {
                break;
            }
        },
        _ => until_no_conflict(|| {
            let mut transaction = db.transaction()?;
            let new = number(transaction.get(space, key)?) + 1;
            transaction.put(space, key, new.to_le_bytes())?;
            transaction.commit()
        }),
    }
}

#[test]
fn racing_increments_of_every_kind_lose_no_update() {
    let (sandbox, db, space) = Sandbox::with_space(busy());
    let add_one =
        |_: &[u8], value: Option<&[u8]>, _: &[u8]| Some((number(value) + 1).to_le_bytes().into());
    space.set_merge_operator(add_one).unwrap();
    let race = |thread| (0..3000).for_each(|n| increment(&space, &key(n % 3), n + thread));
    during(|| db.reclaim().unwrap(), || in_threads(THREADS, race));
    let total = (THREADS as u64 * 1000).to_le_bytes();
    let expected = (0..3).map(|n| (key(n), Some(total.into())));
    sandbox.check_across_reopening(db, "s", &expected.collect());
}

#[test]
fn racing_appends_are_all_there_in_their_order() {
    let (_sandbox, _db, space) = Sandbox::with_space(busy());
    in_threads(THREADS, |thread| {
        for n in 0..=255 {
            assert!(
                space
                    .merge("k", MergeOp::Append, [thread as u8, n])
                    .unwrap()
                    .ends_with(&[thread as u8, n])
            );
        }
    });
    let value = space.get("k").unwrap().unwrap();
    for thread in 0..THREADS as u8 {
        assert!(value.chunks(2).filter(|pair| pair[0] == thread).map(|pair| pair[1]).eq(0..=255));
    }
}

#[test]
fn racing_transfers_across_spaces_keep_their_total() {
    let (_sandbox, db, first) = Sandbox::with_space(busy());
    let spaces = [first, db.space("second").unwrap()];
    let account = |n: usize| (&spaces[n % 2], key(n));
    let transfer = |from: usize, to: usize| {
        let mut transaction = db.transaction()?;
        for ((space, key), amount) in [(account(from), 7_u64.wrapping_neg()), (account(to), 7)] {
            let balance = number(transaction.get(space, &key)?).wrapping_add(amount);
            transaction.put(space, key, [&balance.to_le_bytes()[..], &[0; 200]].concat())?;
        }
        transaction.commit()
    };
    let audit = || {
        let snapshot = db.snapshot().unwrap();
        let balance =
            |(space, key)| number(snapshot.view(space).unwrap().get(key).unwrap().as_deref());
        assert_eq!((0..6).map(account).map(balance).fold(0, u64::wrapping_add), 0);
    };
    let transfers = |_| {
        (0..1000).for_each(|_| {
            until_no_conflict(|| transfer(fastrand::usize(..6), fastrand::usize(..6)))
        });
    };
    during(audit, || in_threads(THREADS, transfers));
    audit();
}

#[test]
fn of_two_transactions_that_each_read_what_the_other_writes_one_fails() {
    let (_sandbox, db, space) = Sandbox::with_space(calm());
    let [first, second] = [("a", "b"), ("b", "a")].map(|(read, written)| {
        let mut transaction = db.transaction().unwrap();
        assert_eq!(transaction.get(&space, read).unwrap(), None);
        transaction.put(&space, written, "").unwrap();
        transaction
    });
    first.commit().unwrap();
    assert_fails_saying(second.commit(), Conflict, "\"s\"");
    Expected::check_walk(space.iter(..).unwrap(), [("b", "")].into_iter());
}

#[test]
fn integer_merges_wrap_and_refuse_other_lengths() {
    let (_sandbox, _db, space) = Sandbox::with_space(calm());
    let merge = |op, operand: i64| space.merge("n", op, operand.to_le_bytes()).unwrap();
    assert_eq!(merge(MergeOp::Add, -2), (-2_i64).to_le_bytes());
    assert_eq!(merge(MergeOp::Max, 5), (-2_i64).to_le_bytes());
    assert_eq!(merge(MergeOp::Add, 3), 1_i64.to_le_bytes());

    space.put("text", "short").unwrap();
    assert_fails_saying(space.merge("text", MergeOp::Add, [0; 8]), InvalidArgument, "5 bytes long");
    assert_fails_saying(space.merge("n", MergeOp::Max, [0; 9]), InvalidArgument, "operand");
    let mut batch = Batch::new();
    assert_fails(batch.merge(&space, "n", MergeOp::Add, ""), InvalidArgument);
    assert!(batch.is_empty());
}
