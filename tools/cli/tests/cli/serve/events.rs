//! Expiries as server-sent events.

use serde_json::{Value, json};

use super::{Api, CONFIG, data};
use crate::shell::Shell;

fn ready(api: &Api, query: &str, last_id: Option<&Value>) -> Vec<Value> {
    let last_id = last_id.map(Value::to_string).unwrap_or_default();
    let line = format!("GET /tables/seats/events?follow=false{query}");
    data(api.send_with(&line, &[("Last-Event-ID", &last_id)], "").text().lines()).collect()
}

#[test]
fn events_wait_through_a_kill_and_resume_after_the_last_id() {
    let shell = Shell::new();
    let api = Api::start(&shell, CONFIG, "");
    api.expire(0..3000);
    let events = ready(&api, "", None);
    assert!(events.iter().map(|event| event["document"]["seat"].as_u64().unwrap()).eq(0..3000));

    drop(api);
    let api = Api::start(&shell, CONFIG, "");
    assert_eq!(ready(&api, "&after=0", Some(&events[2997]["id"])), events[2998..]);
    let from_now = api.call("GET /tables/seats/events?follow=0&after=now").text();
    assert_eq!(from_now, format!("id: {}\n\n", events[2999]["id"]));
    assert_eq!(ready(&api, "&subscriber=me", Some(&events[1]["id"])), events[2..]);
    api.call(&format!("PUT /tables/seats/subscribers/me?after={}", events[2998]["id"])).json();
    assert_eq!(ready(&api, "&subscriber=me", None), events[2999..]);

    let waiting = r#"neap_table_waiting_expiries{subscriber="me",table="seats"} 1"#;
    assert!(api.call("GET /metrics").text().lines().any(|line| line == waiting));

    api.call("GET /tables/seats/events?after=1").refuses(410, "kept only from");
    api.call("PUT /tables/seats/subscribers/new?after=9007199254740992")
        .refuses(422, "past the last");
    assert_eq!(api.get("/tables/seats/subscribers"), json!({"me": events[2998]["id"]}));
}

#[test]
fn a_stream_is_live_and_ends_with_its_table_or_the_server() {
    let shell = Shell::new();
    let api = Api::start(&shell, CONFIG, "");
    let [mut seats, people] =
        ["seats", "people"].map(|it| api.server.stream(&format!("/tables/{it}/events")));
    assert_eq!(seats.next().unwrap(), "id: 0");
    for seat in 0..3 {
        let row = json!({"room": "a\n\ndata: b", "seat": seat, "until": 5});
        api.send_with("PUT /tables/seats", &[], format!("{:#}", json!({"$set": row}))).json();
        let lines: Vec<_> = seats.by_ref().filter(|line| line.len() > 1).take(2).collect();
        let event = data(lines.iter()).next().unwrap();
        assert_eq!((&lines[0], &event["document"]), (&format!("id: {}", event["id"]), &row));
    }
    api.call("DELETE /tables/seats/definition");
    assert_eq!(data(seats).collect::<Vec<_>>(), [json!({"error": "table not found"})]);
    assert!(api.server.stop(&shell).success());
    // A stream that was cut off would fail here.
    assert_eq!(data(people).count(), 0);
}
