//! Creating, changing and dropping tables.

use neap::ErrorKind::{InvalidArgument, NotFound, ReadOnly, SpaceDropped};
use neap::table::{Definition, FieldType, IndexKeys, Scan};
use serde_json::json;

use super::{all, check_agreement, definition, set, with_table};
use crate::fixture::{assert_fails, assert_fails_saying, busy, calm, during};

fn changed(change: impl FnOnce(&mut Definition)) -> Definition {
    let mut definition = definition();
    change(&mut definition);
    definition
}

fn with_index_on_v(kind: FieldType) -> Definition {
    changed(|it| {
        it.fields.insert("v".into(), kind);
        it.sub_indices.insert("by_v".into(), IndexKeys { hash_key: "v".into(), sort_key: None });
    })
}

#[test]
fn a_conflict_with_stored_rows_is_refused_by_name() {
    let (_sandbox, db, table) = with_table(calm());
    set(&table, json!({"h": "a", "s": 1, "v": "text"})).unwrap();
    let spaces = db.space_names().unwrap();
    for (new, words) in [
        (changed(|it| it.hash_key = "g".into()), r#"hashKey is "h", not "g""#),
        (changed(|it| it.sort_key = None), r#"sortKey is "s", not null"#),
        (changed(|it| it.expire_key = Some("n".into())), r#"expireKey is "x", not "n""#),
        (
            changed(|it| _ = it.fields.insert("n".into(), FieldType::String)),
            r#""n" is "integer", not "string""#,
        ),
        (
            changed(|it| it.sub_indices.get_mut("by_g").unwrap().sort_key = None),
            r#"the index "by_g" is"#,
        ),
        (
            changed(|it| it.expire_key_required = true),
            r#"in the row ["a",1], the expire key "x" is missing"#,
        ),
        (
            with_index_on_v(FieldType::Integer),
            r#"in the row ["a",1], the field "v" must be a 64-bit"#,
        ),
    ] {
        assert_fails_saying(db.table("t", &new), InvalidArgument, words);
        assert_eq!(
            (table.definition().unwrap(), &db.space_names().unwrap()),
            (definition(), &spaces)
        );
    }
    table.delete("a", 1).unwrap();
    db.table("t", &changed(|it| it.sort_key = None)).unwrap();
    set(&table, json!({"h": "a"})).unwrap();
}

#[test]
fn a_definition_that_no_table_could_have_is_refused() {
    for (json, words) in [
        (r#"{"fields": {"h": "float"}, "hashKey": "h"}"#, "unknown variant `float`"),
        (r#"{"fields": {"h": "string"}, "hashkey": "h"}"#, "unknown field `hashkey`"),
        (
            r#"{"fields": {"h": "string"}, "hashKey": "h", "sortKey": "s"}"#,
            r#"sortKey "s" is not among"#,
        ),
        (r#"{"fields": {"h": "string"}, "hashKey": "h", "expireKey": "h"}"#, "must be an integer"),
        (
            r#"{"fields": {"h": "string"}, "hashKey": "h", "expireKeyRequired": true}"#,
            "needs an expireKey",
        ),
        (
            r#"{"fields": {"h": "string"}, "hashKey": "h", "subIndices": {"i": {"hashKey": "g"}}}"#,
            r#"index "i""#,
        ),
    ] {
        assert_fails_saying(json.parse::<Definition>(), InvalidArgument, words);
    }
}

#[test]
fn an_index_that_is_added_beside_a_writer_has_every_row() {
    let (_sandbox, db, table) = with_table(busy());
    let mut s = 0;
    let mut write = || {
        s += 1;
        set(&table, json!({"h": "a", "s": s % 2000, "v": s % 7})).unwrap();
    };
    (0..2000).for_each(|_| write());
    during(write, || db.table("t", &with_index_on_v(FieldType::Integer)).unwrap());
    assert_eq!((check_agreement(&table).len(), table.count_in("by_v").unwrap()), (2000, 2000));
}

#[test]
fn a_dropped_table_leaves_nothing_and_spares_its_neighbours() {
    let (sandbox, db, table) = with_table(calm());
    let neighbour = db.table("t2", &definition()).unwrap();
    [&table, &neighbour].iter().for_each(|it| _ = set(it, json!({"h": "a", "s": 1})).unwrap());
    db.drop_table("t").unwrap();
    assert_fails(db.drop_table("t"), NotFound);
    assert!(db.space_names().unwrap().iter().all(|name| name.starts_with("neap.table/t2")));

    assert_eq!(db.table("t", &definition()).unwrap().count().unwrap(), 0);
    assert_fails(table.get("a", 1), SpaceDropped);
    assert_fails(set(&table, json!({"h": "a", "s": 1})), SpaceDropped);
    // The last handle closes the database, though a table has had a thread.
    drop((table, neighbour, db));
    assert_eq!(sandbox.open().table_names().unwrap(), ["t", "t2"]);
}

#[test]
fn a_read_only_table_can_be_read() {
    let (sandbox, _db, table) = with_table(calm());
    set(&table, json!({"h": "a", "s": 1, "g": "g"})).unwrap();
    let db = sandbox.open_read_only();
    let table = db.table("t", &definition()).unwrap();
    assert_eq!(all(&table, Scan::new().index("by_g")).len(), 1);
    assert_fails(table.delete("a", 1), ReadOnly);
    assert_fails(db.table("t", &with_index_on_v(FieldType::String)), ReadOnly);
    assert_fails(db.drop_table("t"), ReadOnly);
}
