//! Plain key spaces.

use serde_json::{Value, json};

use super::{Api, data};
use crate::shell::Shell;

fn start(shell: &Shell) -> Api {
    Api::start(shell, "", "--addr 127.0.0.1:0")
}

#[test]
fn any_bytes_are_stored_under_any_key() {
    let shell = Shell::new();
    let (api, value) = (start(&shell), Vec::from_iter((0..300_000).map(|n| n as u8)));
    for key in ["a%FF%00+b", ""] {
        let path = format!("/spaces/caf%C3%A9%2F1/keys/{key}");
        api.call(&format!("GET {path}")).refuses(404, "there is no");
        assert_eq!(api.send_with(&format!("PUT {path}"), &[], &value).status, 204);
        assert_eq!(api.call(&format!("GET {path}")).body, value);
    }
    api.server.try_send("PUT /spaces/s/keys/a//b/", &[], b"v").unwrap();
    api.server.send("DELETE /spaces/s/", &[]).refuses(404, "no such route");
    api.call("PUT /spaces/s/keys/short?ttl=0");
    api.call("DELETE /spaces/caf%C3%A9%2F1/keys/");
    assert_eq!(api.get("/spaces"), json!({"spaces": ["café/1", "s"]}));
    drop(api);
    assert_eq!(shell.entries("db", "café/1"), [(b"a\xff\0+b".into(), value)].into());
    assert_eq!(shell.entries("db", "s"), [("a//b/".into(), "v".into())].into());
}

#[test]
fn scans_page_both_ways() {
    let shell = Shell::new();
    let api = start(&shell);
    ["a", "b", "b%20", "b%FF", "c"]
        .iter()
        .for_each(|key| _ = api.send_with(&format!("PUT /spaces/s/keys/{key}"), &[], "v"));
    let pages = |query: &str| {
        let first = api.get(&format!("/spaces/s/keys?{query}"));
        let pages =
            std::iter::successors(Some(first), |page| Some(api.get(page["next"].as_str()?)));
        pages.map(|page| page["entries"].clone()).collect::<Value>()
    };
    let forward = json!([[{"key": "b"}, {"key": "b "}], [{"key_base64": "Yv8="}]]);
    assert_eq!(pages("prefix=b&limit=2&keysOnly=1"), forward);
    let backward = json!([[{"key": "b ", "value": "v"}], [{"key": "b", "value": "v"}]]);
    assert_eq!(pages("from=aa&to=b%21&limit=1&reverse=true"), backward);
    api.call("GET /spaces/s/keys?prefx=b").refuses(400, "no parameter");
}

#[test]
fn a_batch_is_all_or_nothing() {
    let shell = Shell::new();
    let api = start(&shell);
    let put = |space, key| json!({"op": "put", "space": space, "key": key, "value_base64": "/w=="});
    api.send("POST /batch", json!([put("s", "a"), put("s", "b"), put("s", "c")])).json();
    for (change, status, words) in [
        (json!({"op": "require", "space": "s", "key": "a"}), 409, "not as the commit requires"),
        (json!({"op": "require", "space": "none", "key": "a", "value": ""}), 409, "not there"),
        (json!({"op": "put", "space": "new", "key": "a"}), 400, "change 2: a put has"),
        (json!({"op": "deleteRange", "space": "s", "from": ""}), 400, "from and to"),
        (json!({"op": "delete", "space": "s", "key_base64": "!"}), 400, "key_base64"),
        (json!({"op": "delete", "space": "s", "key": 1}), 400, "expected a string"),
        (put("new", &"k".repeat(65_536)), 400, "limit"),
        (put("neap.table/t", "definition"), 400, "belong to tables"),
    ] {
        api.send("POST /batch", json!([put("s", "d"), change])).refuses(status, words);
    }
    api.call("PUT /spaces/neap.table%2Ft/keys/count").refuses(400, "belong to tables");
    let changes = json!([
        {"op": "require", "space": "s", "key": "a", "value_base64": "/w=="},
        {"op": "deleteRange", "space": "s", "from": "", "to": "c"},
        {"op": "delete", "space": "none", "key": "a"},
    ]);
    api.send("POST /batch", changes).json();
    assert_eq!(api.get("/spaces"), json!({"spaces": ["s"]}));
    assert_eq!(
        api.get("/spaces/s/keys"),
        json!({"entries": [{"key": "c", "value_base64": "/w=="}]})
    );
}

#[test]
fn changes_are_followed_and_a_consumer_resumes() {
    let shell = Shell::new();
    let api = start(&shell);
    api.call("PUT /consumers/me").json();
    let mut live = data(api.server.stream("/changes"));
    api.send("PUT /tables/t/definition", json!({"fields": {"h": "string"}, "hashKey": "h"})).json();
    let changes = json!([
        {"op": "put", "space": "s", "key": "a", "value": "1", "ttl": 20},
        {"op": "delete", "space": "s", "key": "b"},
    ]);
    let sequence = api.send("POST /batch", changes).json()["sequence"].clone();
    let seen: Vec<_> = live.by_ref().take(4).collect();
    let ops: Value = seen.iter().map(|it| json!([it["op"], it["endsCommit"]])).collect();
    assert_eq!(
        ops,
        json!([["defineSpace", true], ["put", false], ["delete", true], ["expired", true]])
    );

    drop((live, api));
    let api = start(&shell);
    let ready = |headers: &[_]| {
        data(api.send_with("GET /changes?consumer=me&follow=false", headers, "").text().lines())
            .collect::<Vec<_>>()
    };
    assert_eq!(ready(&[]), seen);
    assert_eq!(ready(&[("Last-Event-ID", &sequence.to_string())]), seen[3..]);
    assert_eq!(api.get("/consumers"), json!({"me": sequence}));

    // The acknowledgement and a table's commit are not shown, but a client can get past them.
    let last = seen[3]["sequence"].as_u64().unwrap();
    api.set("t", json!({"h": "a"}));
    let ids = api.call(&format!("GET /changes?after={last}&follow=false")).text();
    assert_eq!(ids, format!("id: {last}\n\nid: {}\n\n", last + 2));
}
