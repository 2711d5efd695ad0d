//! One primary, and what its backups and its readers get.

use std::time::Duration;

use neap::ErrorKind::*;
use neap::replication::{Role, commit_sizes};
use neap::{Batch, Db, MergeOp, Replication, destroy};

use super::{catch_up, contents, deliver, hasty, linked, node, pair, patient};
use crate::fixture::*;

#[test]
fn a_backup_gets_every_kind_of_change_from_racing_writers() {
    let (sandboxes, primary, backup) = pair(patient(busy()));
    linked(&primary, &backup, || {
        let packed = primary.space_with("packed", "compression=lz4".parse().unwrap()).unwrap();
        let plain = primary.space("plain").unwrap();
        primary.space("doomed").unwrap().put("k", "v").unwrap();
        in_threads(8, |thread| {
            for round in 0..60 {
                packed.put(key(round), prose(thread, 3000)).unwrap();
                plain.put(key(100 * thread + round), noise(round, 7 * round)).unwrap();
                plain.merge("sum", MergeOp::Append, [thread as u8]).unwrap();
            }
        });
        plain.put("long", noise(0, 3 << 20)).unwrap();
        plain.delete_range(key(110)..key(230)).unwrap();
        primary.drop_space("doomed").unwrap();
        primary.consumer("reader").unwrap();
    });
    assert_eq!(contents(&primary)["plain"][&b"sum"[..]].len(), 480);
    assert!(contents(&backup) == contents(&primary));
    assert_eq!(backup.consumers().unwrap(), primary.consumers().unwrap());
    backup.verify().unwrap();
    backup.close().unwrap();
    assert!(contents(&sandboxes[1].open()) == contents(&primary));
}

#[test]
fn nobody_reads_a_write_until_it_is_confirmed() {
    let (_sandboxes, primary, backup) = pair(hasty(on_demand()));
    assert_fails_saying(primary.space("s"), OutcomeUnknown, "outcome of the write is unknown");
    deliver(&primary, &backup).unwrap();
    assert!(primary.space_names().unwrap().is_empty() && backup.space_names().unwrap().is_empty());
    catch_up(&primary, &backup);

    let spaces = [&primary, &backup].map(|db| db.space("s").unwrap());
    let mut feeds = [&primary, &backup].map(|db| db.changes_after(1).unwrap());
    assert_fails(spaces[0].put("k", "v"), OutcomeUnknown);
    assert_eq!(deliver(&primary, &backup).unwrap(), 2);
    for (is_confirmed, value) in [(false, None), (true, Some(b"v".to_vec()))] {
        for (space, feed) in spaces.iter().zip(&mut feeds) {
            space.db().checkpoint().unwrap();
            assert_eq!(space.get("k").unwrap(), value);
            assert_eq!(feed.read(Duration::ZERO, |_| true).unwrap(), usize::from(is_confirmed));
        }
        catch_up(&primary, &backup);
    }

    assert_fails(primary.drop_space("s"), OutcomeUnknown);
    deliver(&primary, &backup).unwrap();
    spaces.iter().for_each(|space| assert!(space.get("k").unwrap().is_some()));
    catch_up(&primary, &backup);
    spaces.iter().for_each(|space| _ = assert_fails(space.get("k"), SpaceDropped));
}

#[test]
fn writes_do_not_pile_up_behind_one_whose_outcome_is_unknown() {
    let (_sandboxes, primary, _) = pair(hasty(calm()));
    for name in ["a", "b", "c"] {
        assert_fails(primary.space(name), OutcomeUnknown);
    }
    assert_fails(primary.sync(), OutcomeUnknown);
    assert_eq!(primary.replica().unwrap().sequence, 1);
}

#[test]
fn a_backup_takes_no_writes_and_expires_nothing_itself() {
    let clock = Clock::new();
    let (_sandboxes, primary, backup) = pair(patient(clock.drive(busy())));
    linked(&primary, &backup, || {
        primary.space("s").unwrap().put_expiring("k", "v", after(50)).unwrap()
    });
    let space = backup.space("s").unwrap();
    assert_fails_saying(space.put("k", "v"), ReadOnly, "backup");
    assert_fails(backup.commit(&Batch::new()), ReadOnly);
    assert_fails(backup.space("new"), ReadOnly);
    assert_fails(backup.drop_space("s"), ReadOnly);
    assert_fails(backup.consumer("reader"), ReadOnly);

    clock.advance(100);
    backup.reclaim().unwrap();
    assert_eq!((space.get("k").unwrap(), backup.replica().unwrap().sequence), (None, 2));
    backup.promote(None).unwrap();
    wait_until("the new primary expires the key", || backup.replica().unwrap().sequence == 3);
}

#[test]
fn a_shipment_may_come_twice_but_not_out_of_turn_or_damaged() {
    let (_sandboxes, primary, backup) = pair(calm().replication(Replication::Asynchronous));
    let (mut shipper, space) =
        (primary.ship(&backup.position().unwrap()).unwrap(), primary.space("s").unwrap());
    let [first, second, third] = [1, 2, 3].map(|round| {
        let mut shipment = Vec::new();
        space.merge("k", MergeOp::Append, [round]).unwrap();
        assert!(shipper.read(&mut shipment, Duration::ZERO).unwrap());
        shipment
    });
    assert!(!shipper.read(&mut Vec::new(), Duration::ZERO).unwrap());

    assert_fails_saying(backup.apply(&second), InvalidArgument, "position");
    for place in 0..first.len() {
        let mut damaged = first.clone();
        damaged[place] ^= 1;
        assert_fails(backup.apply(&damaged), InvalidArgument);
        assert_fails(backup.apply(&first[..place.max(1)]), InvalidArgument);
    }
    assert_eq!(backup.apply(&[&*first, &second, &first, &second].concat()).unwrap(), 3);
    assert_eq!([&third, &first].map(|shipment| backup.apply(shipment).unwrap()), [4, 4]);
    assert_eq!(backup.space("s").unwrap().get("k").unwrap().unwrap(), [1, 2, 3]);
    assert_fails_saying(primary.apply(&first), InvalidArgument, "primary");
    assert_fails(primary.ship(&first), InvalidArgument);
    assert_fails(primary.confirm(1, 5), InvalidArgument);
}

#[test]
fn a_backup_of_another_database_is_refused() {
    let options = calm().replication(Replication::Asynchronous);
    let ((_ours, primary, backup), (_theirs, other, stranger)) =
        (pair(options.clone()), pair(options));
    catch_up(&other, &stranger);
    assert_fails_saying(deliver(&primary, &stranger), InvalidArgument, "another database");
    let mut shipment = Vec::new();
    primary.ship(&backup.position().unwrap()).unwrap().read(&mut shipment, Duration::ZERO).unwrap();
    assert_fails_saying(stranger.apply(&shipment), InvalidArgument, "another database");
    assert_fails_saying(node(calm()).1.promote(None), InvalidArgument, "replication");
}

#[test]
fn a_backup_that_the_log_has_left_behind_starts_from_a_copy() {
    let (sandbox, alone, space) = Sandbox::with_space(on_demand());
    (0..500).for_each(|n| space.put(key(n % 50), noise(n, 300)).unwrap());
    alone.reclaim().and_then(|()| alone.close()).unwrap();
    let primary = Db::open(sandbox.path(), patient(busy())).unwrap();
    primary.promote(None).unwrap();
    let (there, blank) = node(patient(busy()));
    assert_fails_saying(deliver(&primary, &blank), FellBehind, "copy");

    assert_fails(destroy(there.path()), Locked);
    blank.close().and_then(|()| destroy(there.path())).unwrap();
    primary.backup(there.path()).unwrap();
    let backup = there.open();
    linked(&primary, &backup, || primary.space("s").unwrap().put("later", "v").unwrap());
    assert!(contents(&backup) == contents(&primary));
    let (original, copy) = (primary.replica().unwrap(), backup.replica().unwrap());
    assert!(copy.database == original.database && copy.node != original.node);
    assert_eq!((original.role, copy.role), (Role::Primary, Role::Backup));
}

#[test]
fn allocations_do_not_grow_with_the_commits_in_a_shipment() {
    let sizes = neap::internals::Sizes {
        first_segment_bytes: 8 << 20,
        tick_ms: NEVER_MS,
        ..Default::default()
    };
    let options = busy().sizes(sizes).replication(Replication::Asynchronous);
    let (_sandboxes, primary, backup) = pair(options);
    let (mut shipper, mut shipment) =
        (primary.ship(&backup.position().unwrap()).unwrap(), Vec::new());
    let space = primary.space("s").unwrap();
    let mut allocations = |commits: usize| {
        (0..commits).for_each(|n| space.put(key(n), noise(n, 200)).unwrap());
        primary.sync().unwrap();
        let count = allocations_in(|| {
            assert!(shipper.read(&mut shipment, Duration::ZERO).unwrap());
            backup.apply(&shipment).unwrap();
        });
        assert!(commit_sizes(&shipment).count() >= commits);
        count
    };
    allocations(3000);
    let (few, many) = (allocations(3), allocations(3000));
    assert!(many <= few && few < 10, "{few} allocations for few commits, and {many} for many");
}
