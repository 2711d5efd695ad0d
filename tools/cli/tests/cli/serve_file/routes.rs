//! What each route answers.

use std::collections::BTreeMap;

use serde_json::json;

use super::{document, documents, restart, serve};

#[test]
fn the_routes_of_microblob() {
    let lines = [
        r#"{"id":"10.1/a b","v":1}"#,
        r#"{"id":18446744073709551617}"#,
        r#"{"id":"a%20b&c=d"}"#,
        r#"{"id":"caf\u00e9"}"#,
        r#"{"id":"10.1/a b","v":2}"#,
    ];
    let (shell, server) = serve(lines.join("\n"), "");
    for (path, line) in [
        ("/10.1/a%20b", 4),
        ("/18446744073709551617", 1),
        ("/blob?a%20b&c=d", 2),
        ("/caf%C3%A9", 3),
        ("/blob?10.1/a%20b", 4),
    ] {
        let answer = server.get(path);
        assert_eq!(answer.text(), format!("{}\n", lines[line]));
        assert_eq!(answer.header("content-type"), Some("application/json"));
    }
    assert_eq!(server.get("/absent").status, 404);
    assert_eq!(server.get("/blob").status, 400);
    assert_eq!(server.get("/count").json(), json!({"count": 4}));
    assert_eq!(server.get("/update?key=id").status, 405);
    assert_eq!(server.post("/update?key=name", r#"{"name":"new"}"#).text(), "");
    assert_eq!(server.get("/new").text(), "{\"name\":\"new\"}\n");
    assert_eq!(shell.read("f"), format!("{}\n{{\"name\":\"new\"}}\n", lines.join("\n")).as_bytes());

    let vars = server.get("/debug/vars").json();
    assert_eq!((&vars["okCounter"], &vars["errCounter"]), (&json!(6), &json!(2)));
    assert!(vars["lastResponseTime"].as_f64().unwrap() > 0.0);
    let about = server.get("/").json();
    assert_eq!(about["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(about["vars"], format!("{}/debug/vars", server.url));
    let stats =
        server.get(about["stats"].as_str().unwrap().strip_prefix(&server.url).unwrap()).json();
    assert_eq!(stats["pid"], server.process.id());
    assert_eq!(stats["total_count"], 13);
    assert_eq!(stats["total_status_code_count"], json!({"200": 10, "400": 1, "404": 1, "405": 1}));
    assert!(stats["uptime_sec"].as_f64() > stats["average_response_time_sec"].as_f64());
    assert_eq!(stats["page_cache"]["file"]["size_bytes"], shell.read("f").len());
    assert!(stats["page_cache"]["index"]["cached_bytes"].as_u64() > Some(0));
}

#[test]
fn files_as_people_save_them_give_the_same_documents() {
    let clean = documents(0..3);
    for text in [
        format!("\u{FEFF}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\n \n{}", clean.replace('\n', "\n\r\n\t\n")),
        clean.trim_end().into(),
        clean.replace("{", "\u{FEFF}{"),
    ] {
        let (_shell, server) = serve(&text, "");
        super::check_has(&server, 0..3);
        server.post("/update?key=id", text.replace("\"id\":0", "\"id\":3")).text();
        assert_eq!(server.get("/2").text(), document(2));
        assert_eq!(server.count(), 4);
    }
}

#[test]
fn a_bad_update_changes_nothing() {
    let (shell, server) = serve(documents(0..2), "");
    let deep = format!(r#"{{"id":8,"x":{}{}}}"#, "[".repeat(128), "]".repeat(128));
    let long = format!(r#"{{"id":"{}"}}"#, "k".repeat(65_536));
    for (line, words) in [
        ("{\"id\":8", "line 3: the object does not end"),
        ("{}", "line 3: it has no field \"id\""),
        ("[{\"id\":8}]", "line 3: it starts a JSON array"),
        ("{\"id\":null}", "line 3: \"id\" is null"),
        (&deep, "line 3: it is nested past the limit of 128"),
        (&long, "line 3: its key is past the limit"),
    ] {
        server.post("/update?key=id", format!("{}\n{line}", document(7))).refuses(400, words);
    }
    server.post("/update", document(7)).refuses(400, "?key=");
    super::check_has(&server, 0..2);
    assert_eq!(shell.read("f"), documents(0..2).as_bytes());
}

#[test]
fn head_etag_and_range() {
    let large =
        format!("{{\"id\":9,\"x\":\"{}\"}}\n", documents(0..9000).replace(['"', '\n'], " "));
    let (shell, server) = serve(document(1) + &large, "");
    for (path, text) in [("/1", document(1)), ("/9", large)] {
        let (get, len) = (format!("GET {path}"), text.len());
        let head = server.send(&format!("HEAD {path}"), &[]);
        assert_eq!((head.header("content-length"), head.body.len()), (Some(&*len.to_string()), 0));
        let tag = head.header("etag").unwrap();
        assert_eq!(server.send(&get, &[("if-none-match", &format!("\"x\", W/{tag}"))]).status, 304);
        assert_eq!(server.send(&get, &[("if-match", "\"x\"")]).status, 412);
        assert!(server.send(&get, &[("if-none-match", "\"x\""), ("if-match", tag)]).text() == text);
        for (range, part) in
            [("2-5", 2..6), ("5-", 5..len), ("-1", len - 1..len), ("0-99999999", 0..len)]
        {
            let answer =
                server.send(&get, &[("range", &format!("bytes={range}")), ("if-range", tag)]);
            let expected = format!("bytes {}-{}/{len}", part.start, part.end - 1);
            assert_eq!((answer.status, answer.header("content-range")), (206, Some(&*expected)));
            assert!(answer.text() == text[part]);
        }
        assert_eq!(server.send(&get, &[("range", &format!("bytes={len}-"))]).status, 416);
        assert_eq!(server.send(&get, &[("range", "bytes=0-1"), ("if-range", "\"x\"")]).status, 200);
        assert_eq!(server.send(&get, &[("range", "bytes=0-1,4-5")]).status, 200);
    }

    let tag = server.get("/1").header("etag").unwrap().to_string();
    drop(server);
    let server = restart(&shell, "");
    assert_eq!(server.send("GET /1", &[("if-none-match", &tag)]).status, 304);
    server.post("/update?key=id", r#"{"id":1}"#).text();
    assert_eq!(server.send("GET /1", &[("if-none-match", &tag)]).text(), "{\"id\":1}\n");
}

#[test]
fn many_keys_in_one_request() {
    let (_shell, server) = serve(documents(0..5), "");
    let expected = format!("{}null\n{}{0}", document(3), document(1));
    assert_eq!(server.post("/_/documents", r#"["3", "absent", 1, "\u0033"]"#).text(), expected);
    server.post("/_/documents", "{}").refuses(400, "JSON array");
    server.post("/_/documents", "[[1]]").refuses(400, "a key is an array");
    server.post("/_/documents", json!(vec![1; 10_001]).to_string()).refuses(400, "too many");
    server.get("/_/keys?limit=10001").refuses(400, "limit");
    server.get("/_/keys?prefx=1").refuses(400, "no parameter \"prefx\"");
}

/// Keys of many lengths that share much, through updates, growth and restarts.
#[test]
fn lookups_and_listings_agree_with_a_map() {
    fn key(random: &mut fastrand::Rng) -> String {
        let len = if random.u8(..8) == 0 { random.usize(10..60) } else { random.usize(1..9) };
        (0..len).map(|_| random.choice(['a', 'b', 'c']).unwrap()).collect()
    }
    let (mut random, mut map) = (fastrand::Rng::with_seed(8), BTreeMap::new());
    let (shell, mut server) = serve("", "");
    for (round, count) in [9000, 1, 300, 3000, 110_000, 50].into_iter().enumerate() {
        let mut line = |number| {
            let key = key(&mut random);
            let line = format!("{{\"id\":\"{key}\",\"v\":[{round},{number}]}}\n");
            map.insert(key, line.clone());
            line
        };
        let text: String = (0..count).map(&mut line).collect();
        if round % 3 == 0 {
            drop(server);
            shell.write("more", text);
            shell.ok("cat more >>f");
            server = restart(&shell, "");
        } else {
            server.post("/update?key=id", text).text();
        }

        assert_eq!(server.count(), map.len() as u64);
        let asked: Vec<_> = (0..3000).map(|_| key(&mut random)).collect();
        let expected: String =
            asked.iter().map(|key| map.get(key).map_or("null\n", |it| it)).collect();
        assert!(server.post("/_/documents", json!(asked).to_string()).text() == expected);
        for _ in 0..10 {
            let (from, to) = (key(&mut random), key(&mut random));
            let prefix = &from[..random.usize(..2)];
            let query =
                format!("?prefix={prefix}&from={from}&to={to}&limit={}", random.usize(50..900));
            let wanted =
                map.iter().filter(|(key, _)| key.starts_with(prefix) && (&from..&to).contains(key));
            let (keys, lines): (Vec<_>, String) =
                wanted.map(|(key, line)| (json!(key), &**line)).unzip();
            let pages = server.pages(&format!("/_/keys{query}"));
            assert!(
                pages.iter().flat_map(|it| it.json()["keys"].as_array().unwrap().clone()).eq(keys)
            );
            let pages = server.pages(&format!("/_/documents{query}"));
            assert!(pages.iter().map(|page| page.text()).collect::<String>() == lines);
        }
    }
}
