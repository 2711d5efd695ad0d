//! The configuration, as people write and save it.

use serde_json::json;

use super::{Api, CONFIG};
use crate::server::Server;
use crate::shell::Shell;

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let shell = Shell::new();
    let yaml = "---\nserver:\n  addr: 127.0.0.1:0 # anywhere\n  logging: yes\namqp:\ntables:\n  t:\n    fields:\n      \
                y: string\n      no: 'integer'\n    hashKey: y\n    sortKey: ''\n    expireKey: no\n    subIndices:\n";
    let utf16 = format!("\u{FEFF}{yaml}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{FEFF}{}", yaml.trim_end().replace('\n', "\r\n"));
    for saved in [yaml.into(), windows.into_bytes(), utf16] {
        shell.write("neap.yml", saved);
        let server = Server::start(&shell, "exec neap serve db --config neap.yml >log");
        let definition = server.get("/tables/t/definition").json();
        assert_eq!(definition["fields"], json!({"y": "string", "no": "integer"}));
        assert_eq!((definition.get("sortKey"), &definition["expireKey"]), (None, &json!("no")));
        assert!(server.stop(&shell).success());
        assert!(shell.ok("cat log").contains(r#""GET /tables/t/definition HTTP/1.1" 200"#));
    }
}

#[test]
fn a_bad_file_is_refused_before_a_database_is_made() {
    let shell = Shell::new();
    for (yaml, words) in [
        (CONFIG.replace("expireKey", "expirekey"), "unknown field `expirekey`"),
        (CONFIG.replace("tables", "tabels"), "tabels"),
        (CONFIG.replace("  people", "\tpeople"), "line 13"),
        (CONFIG.replace("people", "seats"), "seats:"),
        (CONFIG.replace("hashKey: id", "hashKey: id\n    eventTtl: 1h"), "eventTtl: 1h"),
        (CONFIG.replace("id: integer", "id: int"), "int"),
        (
            CONFIG.replace("hashKey: id", "hashKey: ID"),
            r#"table "people": hashKey "ID" is not among"#,
        ),
        (CONFIG.replace("127.0.0.1:0", ":0"), "token"),
        (
            "amqp: {url: 'http://me:secret@host', queue: q}".into(),
            "the AMQP url is not amqp://USER",
        ),
    ] {
        shell.write("neap.yml", yaml);
        shell.fails("neap serve db --config neap.yml", 2, words);
    }
    shell.fails("neap serve db --config none.yml", 2, "none.yml");
    assert!(!shell.path("db").exists());
}

#[test]
fn a_changed_file_adds_an_index_or_is_refused() {
    let shell = Shell::new();
    Api::start(&shell, CONFIG, "").set("people", json!({"id": 1, "city": "c"}));
    shell.write("neap.yml", CONFIG.replace("hashKey: id", "hashKey: city"));
    shell.fails("neap serve db -config neap.yml", 2, r#""people": hashKey is "id", not "city""#);
    let api = Api::start(&shell, &CONFIG.replace("{cities:", "{towns:"), "");
    assert!(api.server.notes.contains(r#"Removed the index "cities""#));
    assert_eq!(api.get("/tables/people/info")["subIndices"], json!({"towns": 1}));
}

#[test]
fn tables_go_through_a_dump_but_are_never_merged() {
    let shell = Shell::new();
    Api::start(&shell, CONFIG, "").set("people", json!({"id": 1, "city": "c"}));
    shell.ok("neap dump db >dump && rm -r db && neap restore db dump");
    shell.fails("neap restore db dump", 2, "has the table");
    assert_eq!(Api::start(&shell, CONFIG, "").get("/tables/people/indices/cities?hash=c")["id"], 1);
}
