//! BingoDB's routes.

use serde_json::{Value, json};

use super::{Api, CONFIG};
use crate::server::wait_until;
use crate::shell::Shell;

#[test]
fn a_row_is_upserted_read_and_deleted_and_survives_a_kill() {
    let shell = Shell::new();
    let api = Api::start(&shell, CONFIG, "");
    let upsert = json!({"$set": {"room": "a b", "seat": "9007199254740993", "v": 1}, "$setOnInsert": {"v": 2}});
    let row = |v| json!({"room": "a b", "seat": 9_007_199_254_740_993_u64, "v": v});
    let inserted = api.send("PUT /tables/seats", upsert.clone()).json();
    assert_eq!(inserted, json!({"old": null, "new": row(2), "replaced": false}));
    let updated =
        api.server.try_send("PUT /tables/seats/", &[], format!("\u{FEFF}{upsert}").as_bytes());
    assert_eq!(updated.unwrap().json(), json!({"old": row(2), "new": row(1), "replaced": true}));
    api.set("people", json!({"id": 7}));

    drop(api);
    let api = Api::start(&shell, "", "-addr 127.0.0.1:0");
    assert_eq!(api.get("/tables/people?hash=7&sort="), json!({"id": 7}));
    let info = json!({"name": "people", "size": 1, "subIndices": {"cities": 0}, "expireKeyRequired": false});
    assert_eq!(api.get("/tables/people/info"), info);
    assert!(api.get("/")["tables"].as_array().unwrap().contains(&info));
    let path = "/tables/seats?hash=a+b&sort=9007199254740993";
    assert_eq!((api.get(path), api.call(&format!("DELETE {path}")).json()), (row(1), row(1)));
    api.call(&format!("GET {path}")).refuses(422, r#"{"error":"document not found"}"#);
}

/// Follows `next` as a client does that spells its nulls as `null_word`, or leaves them out.
fn pages(api: &Api, path: &str, field: &str, null_word: Option<&str>) -> Vec<Value> {
    let (mut seen, mut since) = (Vec::new(), String::new());
    loop {
        let page = api.get(&format!("{path}&limit=1{since}"));
        seen.extend(page["values"].as_array().unwrap().iter().map(|row| row[field].clone()));
        let Some(next) = page.get("next") else { return seen };
        let spell = |key: &Value| match key {
            Value::Null => null_word.map(String::from),
            key => Some(key.to_string().replace('"', "")),
        };
        let keys = next.as_array().cloned().unwrap_or(vec![next.clone()]);
        since = keys.iter().filter_map(spell).map(|key| format!("&since={key}")).collect();
        assert!(seen.len() < 20, "the pages go round");
    }
}

#[test]
fn scans_page_both_ways_through_ties_and_missing_values() {
    let shell = Shell::new();
    let api = Api::start(&shell, CONFIG, "");
    let rows = json!([[5, ""], [null, null], [5, "null"], [-2, null], [null, ""], [5, "a"]]);
    for (row, seat) in rows.as_array().unwrap().iter().zip(0..) {
        api.set(
            "seats",
            json!({"room": "r", "seat": seat, "user": "u", "since": row[0], "tag": row[1]}),
        );
        api.set("people", json!({"id": seat, "city": "c"}));
    }
    for (path, field, mut order) in [
        ("seats/scan?hash=r", "seat", [0, 1, 2, 3, 4, 5]),
        ("seats/indices/users/scan?hash=u", "seat", [1, 4, 3, 0, 2, 5]),
        ("seats/indices/tagged/scan?hash=u", "seat", [1, 3, 0, 4, 5, 2]),
        ("seats/indices/plain/scan?hash=u", "seat", [0, 1, 2, 3, 4, 5]),
        ("people/indices/cities/scan?hash=c", "id", [0, 1, 2, 3, 4, 5]),
    ] {
        for backward in ["0", "t"] {
            for null_word in [Some(""), Some("null"), None] {
                let path = format!("/tables/{path}&backward={backward}");
                assert_eq!(pages(&api, &path, field, null_word), order, "{path} {null_word:?}");
            }
            order.reverse();
        }
    }
    assert_eq!(api.get("/tables/seats/scan?hash=r&since=2&limit=2&backward=true")["next"], 0);
    assert_eq!(
        api.get("/tables/seats/indices/users/scan?hash=u&since=5&limit=1&backward=1")["next"],
        json!([5, "r", 2])
    );
    assert_eq!(api.get("/tables/seats/scan?hash=none&limit=&since="), json!({"values": []}));
    assert_eq!(
        api.get("/tables/seats/indices/tagged/scan?hash=u&since=&backward=1")["values"][0]["seat"],
        2
    );
    assert_eq!(api.get("/tables/seats/indices/users?hash=u")["seat"], 1);
    assert_eq!(api.get("/tables/seats/indices/users?hash=u&sort=5")["seat"], 0);
    // The row that a cursor names has gone.
    api.call("DELETE /tables/seats?hash=r&sort=4").json();
    let rest = "/tables/seats/indices/tagged/scan?hash=u&since=&since=r&since=4&backward=1";
    assert_eq!(api.get(rest)["values"].as_array().unwrap().len(), 3);
    api.call("GET /tables/seats/indices/users?hash=u&sort=4").refuses(422, "document not found");
}

#[test]
fn a_bad_request_gets_a_clear_error_and_changes_nothing() {
    let shell = Shell::new();
    let api = Api::start(&shell, CONFIG, "--max-body-mib 1");
    let before = api.get("/tables");
    for (line, body, words) in [
        ("GET /tables/no/info", "", r#"{"error":"table not found"}"#),
        ("GET /tables/seats/indices/no?hash=a", "", r#"{"error":"index not found"}"#),
        ("GET /tables/seats/indices/no/scan?hash=a", "", "index not found"),
        ("GET /tables/seats/scan", "", "hash is missing"),
        ("GET /tables/seats/scan?hash=a&limit=0", "", "limit must be"),
        ("GET /tables/seats/scan?hash=a&since=x", "", "64-bit integer"),
        ("GET /tables/seats?hash=%FF&sort=1", "", "not UTF-8"),
        ("DELETE /tables/seats", "", "hash is missing"),
        ("DELETE /tables/seats?hash=a", "", "is missing"),
        ("DELETE /tables/seats/subscribers/no", "", "no subscriber"),
        ("PUT /tables/seats", r#"{"$set": {"room": "a", "#, "bad JSON"),
        ("PUT /tables/seats", r#"{"$set": {"room": 1, "seat": 1}}"#, "must be a string"),
        ("PUT /tables/seats", r#"{"$set": {"room": "a"}}"#, "is missing"),
        (
            "POST /tables/people/batch",
            r#"[{"$set": {"id": 1}}, {"$set": {"id": "x"}}]"#,
            "upsert 2: ",
        ),
        ("PUT /tables/new/definition", r#"{"fields": {}, "hashKey": "h"}"#, "not among the fields"),
    ] {
        api.send_with(line, &[], body).refuses(422, words);
    }
    let large = format!(
        "yes | head -c 2000000 | curl -s -X PUT --data-binary @- {}/tables/seats",
        api.server.url
    );
    assert!(shell.ok(&format!("set +o pipefail; {large}")).contains("past the limit"));
    api.server.get("/tables/seats/nothing").refuses(404, "no such route");
    api.server.post("/tables/seats", "").refuses(405, "PUT");
    assert_eq!(api.get("/tables"), before);
}

#[test]
fn the_metrics_tables_count_rows_and_calls() {
    let shell = Shell::new();
    let config = CONFIG.replace("mode: release", "metricsInterval: 30");
    let config =
        config.replace("sortKey: seat", "sortKey: seat\n    metrics: {ttl: 600000, interval: 20}");
    let api = Api::start(&shell, &config, "");
    api.expire(0..3);
    (0..2).for_each(|seat| _ = api.set("seats", json!({"room": "a", "seat": seat})));
    let rows = |table: &str, hash: &str| {
        let page = api.get(&format!("/tables/{table}/scan?hash={hash}&backward=1&limit=10000"));
        page["values"].as_array().unwrap().clone()
    };
    api.call("DELETE /tables/_seats/definition");
    wait_until(|| api.call("GET /tables/_seats/info").status == 200);
    wait_until(|| rows("_seats", "a").first().is_some_and(|row| row["count"] == 2));
    let row = &rows("_seats", "a")[0];
    assert_eq!(row["expireAt"], row["time"].as_u64().unwrap() + 600_000);

    api.call("DELETE /tables/seats?hash=none&sort=1");
    (0..2).for_each(|_| _ = api.get("/tables/seats?hash=a&sort=1"));
    wait_until(|| rows("_metrics", "%23seats").first().is_some_and(|row| row["value"] == 2));
    let total =
        |key| rows("_metrics", key).iter().map(|row| row["value"].as_u64().unwrap()).sum::<u64>();
    wait_until(|| {
        ["put", "expire", "remove", "get"].map(total) == [5, 3, 1, 2] && total("scan") > 0
    });
}
