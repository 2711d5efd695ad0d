//! Lookups, snapshots and scans beside the one writer.

use super::script::Step::{Commit, CommitUnseen, Delete, Erase, Freeze, Put};
use super::script::{Stage, race};

#[test]
fn a_lookup_meets_the_first_key() {
    race(&[], &[Put(1), Commit], &[|stage| stage.get(1)]);
}

#[test]
fn a_lookup_meets_overwrites() {
    let during = &[Put(1), Put(1), Commit, Delete(1), Commit, Put(1), CommitUnseen];
    race(&[Put(1), Commit], during, &[|stage| stage.get(1)]);
}

#[test]
fn a_lookup_meets_a_growing_table() {
    // As many keys as the first array takes.
    #[rustfmt::skip]
    let before = &[
        Put(1), Put(2), Put(3), Put(4), Put(5), Put(6), Put(7), Put(8), Put(9), Put(10), Put(11),
        Commit,
    ];
    race(before, &[Put(12), Commit], &[|stage| [1, 12].into_iter().for_each(|key| stage.get(key))]);
}

#[test]
fn a_lookup_meets_range_deletes() {
    let during = &[Put(1), Erase(0..9), Commit, Erase(0..2), Put(1), Commit];
    race(&[Put(1), Commit], during, &[|stage| stage.get(1)]);
}

#[test]
fn a_lookup_meets_a_new_generation() {
    let during = &[Put(1), CommitUnseen, Freeze, Erase(0..9), Commit, Put(1), Commit];
    race(&[Put(1), Commit], during, &[|stage| stage.get(1)]);
}

#[test]
fn a_snapshot_has_all_of_a_commit_or_none() {
    let during = &[Put(2), Put(1), Commit, Erase(2..3), Put(1), Commit];
    race(&[Put(1), Commit], during, &[|stage| stage.get_at_one_moment(&[1, 2])]);
}

#[test]
fn a_snapshot_stops_where_its_version_was_retired() {
    let during = &[Put(1), CommitUnseen, Freeze, Put(1), Put(2), Commit];
    race(&[Put(1), Commit], during, &[|stage| stage.get_at_one_moment(&[1, 2])]);
}

#[test]
fn a_scan_meets_new_keys() {
    race(&[Put(2), Commit], &[Put(3), Put(1), Commit, Delete(2), Commit], &[Stage::scan]);
}

#[test]
fn a_scan_does_not_jump_over_a_key_that_is_newer_than_a_range_delete() {
    race(&[Put(1), Put(2), Commit], &[Erase(0..9), Put(2), Commit], &[Stage::scan]);
}

#[test]
fn two_scans_share_the_sorting() {
    race(&[Put(2), Commit], &[Put(1), Commit], &[Stage::scan, Stage::scan]);
}
