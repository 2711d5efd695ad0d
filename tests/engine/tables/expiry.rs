//! Rows whose time comes, and the outbox.

use std::thread;
use std::time::Duration;

use neap::ErrorKind::{Closed, FellBehind, SpaceDropped};
use neap::table::Scan;
use serde_json::json;

use super::{all, check_agreement, definition, events, set, with_table};
use crate::fixture::{Clock, Reading, assert_fails, busy, calm, never_idle, wait_until};

const FAR_MS: u64 = 1 << 50;

#[test]
fn rows_expire_by_themselves_whatever_came_before() {
    let (_sandbox, db, table) = with_table(busy());
    let mut position = table.subscribe("me").unwrap();
    set(&table, json!({"h": "far", "s": 0, "x": FAR_MS})).unwrap();
    for s in 0..5 {
        let now =
            db.now().unwrap().duration_since(std::time::UNIX_EPOCH).unwrap().as_millis() as i64;
        set(
            &table,
            json!({"h": "a", "s": s, "g": "g", "x": if s % 2 == 0 { now + 20 } else { -s }}),
        )
        .unwrap();
        let expired = table.expired(position, 9, Duration::from_secs(20)).unwrap();
        position += 1;
        assert_eq!(expired.ids, [position]);
    }
    assert_eq!((table.count().unwrap(), table.count_in("by_g").unwrap()), (1, 0));
}

#[test]
fn many_rows_that_are_due_at_once_all_expire() {
    let clock = Clock::new();
    let (sandbox, db, table) = with_table(clock.drive(busy()));
    table.subscribe("me").unwrap();
    (0..3000).for_each(|s| {
        _ = set(&table, json!({"h": "a", "s": s, "n": 1, "x": clock.now() + 1})).unwrap()
    });
    db.close().unwrap();
    clock.advance(1);
    assert!(
        all(&sandbox.open_read_only().existing_table("t").unwrap(), Scan::new().index("by_n"))
            .is_empty()
    );
    let table = sandbox.open().existing_table("t").unwrap();
    wait_until("they are removed", || table.count().unwrap() == 0);
    assert!(events(&table, 0).iter().map(|event| event.1["s"].as_i64().unwrap()).eq(0..3000));
}

#[test]
fn a_step_back_of_the_clock_revives_no_row_and_spoils_no_later_one() {
    let clock = Clock::new();
    let (_sandbox, _db, table) = with_table(clock.drive(calm()));
    let row = json!({"h": "a", "s": 1, "x": clock.now() + 3_600_000});
    set(&table, row.clone()).unwrap();
    clock.advance(3_600_000);
    assert_eq!(table.get("a", 1).unwrap(), None);
    clock.step_back(3_600_000);
    assert_eq!(table.get("a", 1).unwrap(), None);
    assert!(check_agreement(&table).is_empty());
    set(&table, row.clone()).unwrap();
    assert_eq!(check_agreement(&table), [row]);
}

#[test]
fn an_event_is_kept_for_its_time_and_for_the_slowest_subscriber() {
    let clock = Clock::new();
    let (_sandbox, db, table) = with_table(clock.drive(calm()));
    let mut definition = definition();
    definition.event_ttl_ms = 100;
    db.table("t", &definition).unwrap();
    let start = *table.expiry_ids().unwrap().end();
    let kept = || {
        table.expire().unwrap();
        events(&table, 0).into_iter().map(|(id, _)| id - start).collect::<Vec<_>>()
    };
    for s in 1..=4 {
        set(&table, json!({"h": "a", "s": s, "x": 0})).unwrap();
        assert_eq!(kept().len(), s);
        clock.advance(25);
    }
    assert_eq!(kept(), [2, 3, 4]);
    assert_fails(table.expired(start, 1, Duration::ZERO), FellBehind);

    assert_eq!(["slow", "quick"].map(|name| table.subscribe(name).unwrap()), [start + 1; 2]);
    table.acknowledge("quick", start + 4).unwrap();
    table.acknowledge("slow", start + 2).unwrap();
    clock.advance(1000);
    assert_eq!(kept(), [3, 4]);
    table.unsubscribe("slow").unwrap();
    assert_eq!(kept(), [0; 0]);
}

#[test]
fn an_event_is_synced_before_it_is_given() {
    let (_sandbox, db, table) = with_table(never_idle());
    let position = table.subscribe("me").unwrap();
    set(&table, json!({"h": "a", "s": 1, "x": 0})).unwrap();
    table.expire().unwrap();
    let syncs = Reading::of(&db).tasks("sync");
    assert_eq!(events(&table, position).len(), 1);
    assert!(Reading::of(&db).tasks("sync") > syncs);
}

#[test]
fn an_expiry_that_a_handler_fails_on_comes_again() {
    let (_sandbox, _db, table) = with_table(calm());
    table.subscribe("me").unwrap();
    (1..=3).for_each(|s| _ = set(&table, json!({"h": "a", "s": s, "x": s})).unwrap());
    let mut seen = Vec::new();
    for last in [2, 3] {
        let Err(error) = table.on_expiry("me", |_, json| {
            seen.push(super::parse(json)["s"].as_i64().unwrap());
            if seen.last() == Some(&last) {
                Err(Box::<dyn std::error::Error>::from("not now"))
            } else {
                Ok(())
            }
        });
        assert_eq!(error.to_string(), "not now");
    }
    assert_eq!(seen, [1, 2, 2, 3]);
}

#[test]
fn a_wait_ends_when_the_table_or_the_database_goes() {
    for kind in [SpaceDropped, Closed] {
        let (_sandbox, db, table) = with_table(calm());
        let waiter = thread::spawn(move || table.expired(0, 1, Duration::MAX));
        // It is right either way, but proves more if the waiter has begun.
        thread::sleep(Duration::from_millis(50));
        if kind == Closed { db.close() } else { db.drop_table("t") }.unwrap();
        assert_fails(waiter.join().unwrap(), kind);
    }
}
