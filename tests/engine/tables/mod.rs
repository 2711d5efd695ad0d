//! Tables of documents.

mod definitions;
mod documents;
mod expiry;
mod kills;
mod model;

use std::time::Duration;

use neap::table::{Definition, Scan, Table};
use neap::{Db, Options};
use serde_json::{Value, json};

use crate::fixture::Sandbox;

/// Rows are keyed by `h` and `s`, and expire at `x`. `by_g` is ordered by `n`, and `by_n` by `g`.
pub fn definition() -> Definition {
    let json = json!({
        "fields": {"h": "string", "s": "integer", "g": "string", "n": "integer", "x": "integer"},
        "hashKey": "h", "sortKey": "s", "expireKey": "x", "eventTtl": 0,
        "subIndices": {"by_g": {"hashKey": "g", "sortKey": "n"}, "by_n": {"hashKey": "n", "sortKey": "g"}},
    });
    json.to_string().parse().unwrap()
}

fn with_table(options: Options) -> (Sandbox, Db, Table) {
    let sandbox = Sandbox::new(options);
    let db = sandbox.open();
    let table = db.table("t", &definition()).unwrap();
    (sandbox, db, table)
}

pub fn set(table: &Table, fields: Value) -> neap::Result<neap::table::Upserted> {
    table.upsert(&json!({ "$set": fields }).to_string())
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

/// The documents of every page.
pub fn all(table: &Table, scan: Scan<'_>) -> Vec<Value> {
    let (mut documents, mut next) = (Vec::new(), None);
    loop {
        let page = table.scan(&scan.clone().resume(next)).unwrap();
        documents.extend(page.documents.iter().map(parse));
        next = page.next;
        if next.is_none() {
            return documents;
        }
    }
}

/// Every event that follows `after` by now.
pub fn events(table: &Table, mut after: u64) -> Vec<(u64, Value)> {
    let mut events = Vec::new();
    loop {
        let page = table.expired(after, 7, Duration::ZERO).unwrap();
        events.extend(page.iter().map(|(id, json)| (id, parse(json))));
        let Some(&last) = page.ids.last() else { return events };
        after = last;
    }
}

/// What a document is ordered by, in an index with these fields.
fn rank(document: &Value, fields: &[&str]) -> Vec<(Option<i64>, Option<String>)> {
    let fields = fields.iter().chain(&["h", "s"]).map(|&field| &document[field]);
    fields.map(|value| (value.as_i64(), value.as_str().map(String::from))).collect()
}

/// Checks that indices, deadlines and counts are exactly those of the rows, and returns the rows.
/// None may fall due meanwhile.
pub fn check_agreement(table: &Table) -> Vec<Value> {
    table.expire().unwrap();
    let stored = |part: &str| {
        let space = table.db().space(&format!("neap.table/t/{part}")).unwrap();
        space.iter(..).unwrap().into_iter().count()
    };
    let rows = all(table, Scan::new());
    assert!(rows.is_sorted_by_key(|row| rank(row, &[])));
    assert_eq!((table.count().unwrap() as usize, stored("rows")), (rows.len(), rows.len()));
    assert_eq!(stored("deadlines"), rows.iter().filter(|row| row["x"].is_i64()).count());
    for (name, keys) in table.definition().unwrap().sub_indices {
        let fields: Vec<_> =
            [&keys.hash_key].into_iter().chain(&keys.sort_key).map(|it| &**it).collect();
        let mut expected: Vec<_> =
            rows.iter().filter(|row| !row[fields[0]].is_null()).cloned().collect();
        expected.sort_by_key(|row| rank(row, &fields));
        assert_eq!(all(table, Scan::new().index(&*name).limit(9)), expected, "{name}");
        let sizes = (table.count_in(&name).unwrap() as usize, stored(&format!("index/{name}")));
        assert_eq!(sizes, (expected.len(), expected.len()), "{name}");
    }
    rows
}
