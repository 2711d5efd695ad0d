//! Tables on a backup, and across a failover.

use neap::ErrorKind::*;
use neap::table::Scan;
use serde_json::json;

use super::{catch_up, hasty, linked, pair, patient};
use crate::fixture::*;
use crate::tables::{all, check_agreement, definition, events, set};

#[test]
fn a_backup_follows_a_table_through_its_changes() {
    let (_sandboxes, primary, backup) = pair(patient(busy()));
    let mut plain = definition();
    plain.sub_indices.clear();
    let row = json!({"h": "a", "s": 1, "g": "g", "n": 1});
    linked(&primary, &backup, || set(&primary.table("t", &plain).unwrap(), row.clone()).unwrap());
    let table = backup.existing_table("t").unwrap();
    assert_eq!(all(&table, Scan::new().hash("a")), std::slice::from_ref(&row));
    assert_fails(set(&table, row.clone()), ReadOnly);

    // The second time, only the spaces of its indices are others.
    for _ in 0..2 {
        linked(&primary, &backup, || {
            [&plain, &definition()].map(|it| primary.table("t", it).unwrap())
        });
        assert_eq!(all(&table, Scan::new().index("by_g").hash("g")), std::slice::from_ref(&row));
    }
    linked(&primary, &backup, || {
        primary.drop_table("t").and_then(|()| primary.table("t", &plain)).unwrap()
    });
    assert_fails(table.count(), SpaceDropped);
    assert_eq!(backup.existing_table("t").unwrap().count().unwrap(), 0);
}

#[test]
fn only_the_primary_expires_rows() {
    let clock = Clock::new();
    let (_sandboxes, old, new) = pair(patient(clock.drive(busy())));
    let start = linked(&old, &new, || {
        let table = old.table("t", &definition()).unwrap();
        set(&table, json!({"h": "a", "s": 1, "x": clock.now() + 50})).unwrap();
        table.subscribe("me").unwrap()
    });
    let table = new.existing_table("t").unwrap();
    old.demote().unwrap();
    clock.advance(100);
    assert_fails(table.expire(), ReadOnly);
    assert_eq!((table.get("a", 1).unwrap(), table.count().unwrap()), (None, 1));

    new.promote(None).unwrap();
    linked(&new, &old, || wait_until("the row expires", || table.count().unwrap() == 0));
    assert_eq!(events(&old.existing_table("t").unwrap(), start).len(), 1);
}

#[test]
fn a_change_of_definition_whose_outcome_was_unknown_is_followed() {
    let (_sandboxes, primary, backup) = pair(hasty(calm()));
    let mut plain = definition();
    plain.sub_indices.clear();
    let until_done = |work: &dyn Fn() -> neap::Result<()>| {
        while work().inspect_err(|error| assert_eq!(error.kind(), OutcomeUnknown)).is_err() {
            catch_up(&primary, &backup);
        }
    };
    until_done(&|| primary.table("t", &plain).map(drop));
    let table = primary.existing_table("t").unwrap();
    let mut wider = plain.clone();
    wider.event_ttl_ms = 7;
    assert_fails(primary.table("t", &wider), OutcomeUnknown);
    assert_eq!(table.definition().unwrap(), plain);
    catch_up(&primary, &backup);
    assert_eq!(table.definition().unwrap(), wider);
    check_agreement(&table);
}
