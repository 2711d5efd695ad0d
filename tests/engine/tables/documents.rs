//! What documents may hold, and writers that race.

use neap::ErrorKind::InvalidArgument;
use neap::limits::{
    MAX_DOCUMENT_BYTES, MAX_DOCUMENT_DEPTH, MAX_KEY_FIELD_BYTES, MAX_PAGE_DOCUMENTS,
};
use neap::table::{Key, Scan};
use serde_json::json;

use super::{all, check_agreement, parse, set, with_table};
use crate::fixture::{assert_fails_saying, busy, calm, during, in_threads};

#[test]
fn values_keep_their_digits_and_lose_their_white_space() {
    let (_sandbox, _db, table) = with_table(calm());
    let upsert = "{\"$set\": {\"\\u0068\": \"a\", \"s\": \"9223372036854775807\", \"d\": 1, \"d\": 2,\r\n\
                  \"v\": [ 1.10, 1e999,\n 123456789012345678901234567890, \" \\\" ] \" ]}}";
    let expected = r#"{"d":2,"h":"a","s":9223372036854775807,"v":[1.10,1e999,123456789012345678901234567890," \" ] "]}"#;
    assert_eq!(table.upsert(upsert).unwrap().new, expected);
    assert_eq!(table.get("a", "9223372036854775807").unwrap().unwrap(), expected);
}

#[test]
fn a_bad_upsert_names_its_fault_and_changes_nothing() {
    let (_sandbox, db, table) = with_table(calm());
    set(&table, json!({"h": "a", "s": 1})).unwrap();
    let last = db.snapshot().unwrap().sequence();
    let with = |field: &str| format!(r#"{{"$set": {{"h": "a", "s": 1, {field}}}}}"#);
    let nested = |depth| with(&format!(r#""v": {}{}"#, "[".repeat(depth), "]".repeat(depth)));
    let long = |name, len| with(&format!(r#""{name}": "{}""#, "\\u0000".repeat(len)));
    for (upsert, words) in [
        (String::new(), "bad JSON"),
        (with("") + "}", "bad JSON"),
        (with(r#""v": 1"#) + "{}", "trailing"),
        (r#"[{"h": "a", "s": 1}, {}]"#.into(), "expected an object"),
        (r#"{"$set": [1]}"#.into(), "expected an object"),
        (r#"{"h": "a", "s": 1}"#.into(), "unknown field `h`"),
        (r#"{"$set": {"h": "a"}, "$set": {"s": 1}}"#.into(), "twice"),
        (r#"{"$set": {"s": 1, "h": null}}"#.into(), r#"the key "h" is missing"#),
        (r#"{"$set": {"h": "a", "s": 1}, "$setOnInsert": {"s": 2}}"#.into(), "different keys"),
        (r#"{"$set": {"h": "a", "s": 1}, "$setOnInsert": {"n": true}}"#.into(), "not true"),
        (with(r#""g": 5"#), r#""g" must be a string, not 5"#),
        (with(r#""g": "\ud800""#), r#""g" must be a string"#),
        (with(r#""n": 9223372036854775808"#), "64-bit integer"),
        (with(r#""x": "soon""#), r#""x" must be a 64-bit integer, not "soon""#),
        (nested(MAX_DOCUMENT_DEPTH), "depth"),
        (nested(1_000_000), "depth"),
        (long("g", MAX_KEY_FIELD_BYTES + 1), "limit of 8000"),
        (long("v", MAX_DOCUMENT_BYTES / 6), "the document's length"),
    ] {
        assert_fails_saying(table.upsert(&upsert), InvalidArgument, words);
    }
    let many = format!("[{}]", vec![with(r#""v": 1"#); MAX_PAGE_DOCUMENTS + 1].join(","));
    assert_fails_saying(table.upsert_many(&many), InvalidArgument, "number of upserts");
    assert_eq!(db.snapshot().unwrap().sequence(), last);
    table.upsert(&nested(MAX_DOCUMENT_DEPTH - 1)).unwrap();
    table.upsert(&long("g", MAX_KEY_FIELD_BYTES)).unwrap();
}

#[test]
fn a_page_of_large_documents_ends_early() {
    let (_sandbox, _db, table) = with_table(calm());
    for s in 0..3 {
        set(&table, json!({"h": "a", "s": s, "g": "g", "v": "v".repeat(MAX_DOCUMENT_BYTES / 2)}))
            .unwrap();
    }
    let page = table.scan(&Scan::new().index("by_g")).unwrap();
    assert_eq!(page.documents.len(), 2);
    assert_eq!(page.next.unwrap().keys(), [Key::Missing, "a".into(), 2.into()]);
}

#[test]
fn rows_are_counted_by_their_hash_key() {
    let (_sandbox, _db, table) = with_table(busy());
    for (hash, count) in [("", 2), ("a", 700), ("a\0", 1)] {
        (0..count).for_each(|s| _ = set(&table, json!({"h": hash, "s": s})).unwrap());
    }
    let mut counts = Vec::new();
    let note = |hash: Key<'_>, count| {
        counts.push(json!([hash, count]));
        Ok(())
    };
    table.count_by_hash(note).unwrap();
    assert_eq!(json!(counts), json!([["", 2], ["a", 700], ["a\0", 1]]));
}

#[test]
fn racing_upserts_of_one_row_lose_no_field() {
    for options in [busy(), calm()] {
        let (_sandbox, _db, table) = with_table(options);
        // The row is always in the index once, under what it holds.
        let scan = || {
            let rows = all(&table, Scan::new().index("by_n"));
            assert!(rows.len() <= 1 && rows.iter().all(|row| row["n"].is_i64()));
        };
        let write = |thread| {
            let upsert =
                |n| set(&table, json!({"h": "a", "s": 1, "n": n, format!("f{thread}_{n}"): n}));
            (0..40).filter(|&n| upsert(n).unwrap().old.is_none()).count()
        };
        assert_eq!(during(scan, || in_threads(8, write)).into_iter().sum::<usize>(), 1);
        assert_eq!(
            parse(&table.get("a", 1).unwrap().unwrap()).as_object().unwrap().len(),
            8 * 40 + 3
        );
        check_agreement(&table);
    }
}
