//! Epochs, and what becomes of an old primary.

use std::{fs, thread};

use neap::ErrorKind::*;
use neap::replication::Role;
use neap::{Db, Level, Replication, repair};
use serde_json::{Value, json};

use super::{catch_up, contents, deliver, hasty, linked, node, pair, patient};
use crate::fixture::*;

/// Leaves `primary` a backup, with a long value from each of `count` writers past the confirmed mark.
fn strand_writes(primary: &Db, count: usize) {
    let (space, before) = (primary.space("s").unwrap(), primary.replica().unwrap().sequence);
    thread::scope(|scope| {
        for n in 0..count {
            let space = &space;
            scope.spawn(move || assert_fails(space.put(key(n), noise(n, 20_000)), OutcomeUnknown));
        }
        wait_until("all are logged", || {
            primary.replica().unwrap().sequence == before + count as u64
        });
        primary.demote().unwrap();
    });
}

#[test]
fn an_old_primary_sets_its_unconfirmed_commits_aside() {
    for is_reopened in [false, true] {
        let heard = Heard::default();
        let (sandboxes, mut old, new) = pair(heard.listening(patient(busy())));
        linked(&old, &new, || old.space("s").unwrap().put(key(0), "kept").unwrap());
        strand_writes(&old, 40);
        if is_reopened {
            old.close().unwrap();
            old = sandboxes[0].open();
        }
        assert_eq!(new.promote(None).unwrap(), 2);
        deliver(&new, &old).unwrap();
        let (space, snapshot) = (old.space("s").unwrap(), old.snapshot().unwrap());
        linked(&new, &old, || {
            (1..60).for_each(|n| new.space("s").unwrap().put(key(n), "new").unwrap())
        });

        assert_eq!(space.get(key(0)).unwrap().unwrap(), b"kept");
        assert_eq!(snapshot.view(&space).unwrap().get(key(1)).unwrap(), None);
        assert!(contents(&old) == contents(&new));
        old.verify().unwrap();
        assert!(heard.has(Level::Warn, "commits 3 to 42 were not confirmed"));
        let lines = fs::read_to_string(sandboxes[0].path().join("set-aside-1-3-42.jsonl")).unwrap();
        let lines: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(lines.len(), 40);
        assert_eq!((&lines[39]["sequence"], &lines[39]["op"]), (&json!(42), &json!("put")));
        old.close().unwrap();
        assert!(contents(&sandboxes[0].open()) == contents(&new));
    }
}

#[test]
fn handles_and_feeds_outlive_a_setting_aside() {
    let (_sandboxes, old, new) = pair(hasty(calm()));
    assert_fails(old.space("s"), OutcomeUnknown);
    catch_up(&old, &new);
    let (space, mut feed) = (old.space("s").unwrap(), old.changes_after(0).unwrap());
    assert_fails(old.drop_space("s"), OutcomeUnknown);
    old.demote().and_then(|()| new.promote(None)).unwrap();
    assert_fails(new.space("s").unwrap().put("k", "v"), OutcomeUnknown);
    catch_up(&new, &old);

    assert_eq!(space.get("k").unwrap().unwrap(), b"v");
    let mut ops = Vec::new();
    feed.read(Default::default(), |entry| (ops.push(json!(entry)["op"].clone()), true).1).unwrap();
    assert_eq!(ops, ["defineSpace", "put"]);
}

#[test]
fn the_commits_that_a_setting_aside_keeps_are_still_unconfirmed() {
    let (_sandboxes, first, second) = pair(patient(calm()));
    let (_third, third) = node(patient(calm()));
    linked(&first, &third, || first.space("s").unwrap());
    let space = first.space("s").unwrap();
    thread::scope(|scope| {
        for n in 2..=3 {
            let space = &space;
            scope.spawn(move || assert_fails(space.put(key(n), "v"), OutcomeUnknown));
            wait_until("it is logged", || first.replica().unwrap().sequence == n as u64);
            (n == 2).then(|| deliver(&first, &second).unwrap());
        }
        first.demote().unwrap();
    });
    for (epoch, primary, last) in [(2, &second, 2), (3, &third, 1)] {
        primary.promote(Some(epoch)).unwrap();
        assert_eq!(deliver(primary, &first).unwrap(), last);
        assert_eq!(space.get(key(2)).unwrap(), None);
    }
    first.verify().unwrap();
}

#[test]
fn a_later_epoch_fences_the_primary_before_it() {
    let (sandboxes, old, new) = pair(hasty(calm()));
    let (_third, backup) = node(hasty(calm()));
    [&new, &backup].into_iter().for_each(|db| catch_up(&old, db));
    let (mut shipper, mut late) = (old.ship(&backup.position().unwrap()).unwrap(), Vec::new());
    assert_fails(old.space("lost"), OutcomeUnknown);
    shipper.read(&mut late, Default::default()).unwrap();
    assert_fails(new.promote(Some(1)), Superseded);
    new.promote(Some(7)).unwrap();
    catch_up(&new, &backup);

    assert_fails_saying(backup.apply(&late), Superseded, "7");
    assert_fails(deliver(&old, &backup), Superseded);
    assert_eq!(old.role(), Role::Backup);
    assert_fails(old.confirm(1, 1), Superseded);
    assert_fails(shipper.read(&mut late, Default::default()), Superseded);
    assert_fails(old.space("other"), ReadOnly);

    old.close().unwrap();
    let old = sandboxes[0].open();
    assert_fails_saying(old.promote(None), Superseded, "epoch 7");
    catch_up(&new, &old);
    assert_eq!(old.promote(None).unwrap(), 8);
}

#[test]
fn a_restart_does_not_raise_a_primary_above_its_successor() {
    let (sandboxes, old, new) = pair(hasty(calm()));
    catch_up(&old, &new);
    assert_eq!(new.promote(None).unwrap(), 2);
    old.close().unwrap();
    assert_eq!(sandboxes[0].open().promote(None).unwrap(), 1);
}

#[test]
fn a_new_primary_shows_what_it_inherited_once_a_backup_has_it() {
    let (_sandboxes, old, new) = pair(hasty(calm()));
    assert_fails(old.space("s"), OutcomeUnknown);
    old.confirm(1, deliver(&old, &new).unwrap()).unwrap();
    old.demote().and_then(|()| new.promote(None)).unwrap();
    assert_fails(new.sync(), OutcomeUnknown);
    catch_up(&new, &old);
    new.sync().unwrap();
    assert_eq!(new.space_names().unwrap(), ["s"]);
}

#[test]
fn what_readers_have_seen_is_never_taken_back() {
    let (_sandboxes, old, new) = pair(calm().replication(Replication::Asynchronous));
    catch_up(&old, &new);
    old.space("seen").unwrap();
    old.demote().and_then(|()| new.promote(None)).unwrap();
    assert_fails_saying(deliver(&new, &old), Diverged, "confirmed");
    assert_eq!(old.space_names().unwrap(), ["seen"]);
}

#[test]
fn a_kill_does_not_make_a_replica_forget_what_was_confirmed() {
    let (sandboxes, old, backup) = pair(hasty(calm()));
    let (_third, behind) = node(hasty(calm()));
    catch_up(&old, &behind);
    assert_fails(old.space("s"), OutcomeUnknown);
    catch_up(&old, &backup);
    behind.promote(None).unwrap();
    for image in sandboxes.each_ref().map(Sandbox::crash_image) {
        let db = image.open();
        assert_fails(deliver(&behind, &db), Diverged);
        assert_eq!(db.space_names().unwrap(), ["s"]);
    }
}

#[test]
fn a_backup_that_was_written_to_alone_is_refused() {
    let (sandboxes, primary, backup) = pair(calm().replication(Replication::Asynchronous));
    primary.space("s").unwrap();
    catch_up(&primary, &backup);
    backup.close().unwrap();
    Db::open(sandboxes[1].path(), calm()).unwrap().space("s").unwrap().put("k", "mine").unwrap();
    primary.space("s").unwrap().put("k", "theirs").unwrap();
    assert_fails(deliver(&primary, &sandboxes[1].open()), Diverged);
}

#[test]
fn a_repair_without_a_manifest_keeps_the_commits_that_took_the_place_of_others() {
    let (sandboxes, old, new) = pair(patient(calm()));
    linked(&old, &new, || old.space("s").unwrap().put(key(9), noise(0, 999)).unwrap());
    strand_writes(&old, 1);
    new.promote(None).unwrap();
    linked(&new, &old, || new.space("s").unwrap().put(key(0), noise(1, 999)).unwrap());
    old.close().unwrap();
    for name in ["MANIFEST", "MANIFEST.copy"] {
        fs::remove_file(sandboxes[0].path().join(name)).unwrap();
    }
    let mended = Sandbox::new(calm());
    repair(sandboxes[0].path(), mended.path()).unwrap();
    assert!(contents(&mended.open()) == contents(&new));
}
