//! Files that others change, before or while they are served.

use std::thread;

use super::{check_has, document, documents, restart, serve};

#[test]
fn a_file_that_only_grew_is_indexed_from_where_it_ended() {
    let first = documents(0..3000);
    let (shell, server) = serve(first.trim_end(), "");
    drop(server);
    shell.write("more", format!("\n{}", documents(3000..3100)));
    shell.ok("cat more >>f");
    let server = restart(&shell, "");
    assert!(server.notes.contains(&format!("goes on from byte {}.", first.len() - 1)));
    check_has(&server, 0..3100);

    // What is appended while it runs is taken in by the next update.
    shell.write("more", documents(3100..3200));
    shell.ok("cat more >>f");
    check_has(&server, 0..3100);
    server.post("/update?key=id", document(3200)).text();
    check_has(&server, 0..3201);
    drop(server);
    shell.ok("cp f copy; mv copy f");
    assert_eq!(restart(&shell, "").notes.lines().count(), 1, "the same bytes need no indexing");
    shell.fails("echo oops >>f; neap serve-file -key id -db db -create-db-only f", 6, "line 3202:");
}

#[test]
fn an_outdated_index_is_noticed() {
    // One digit in the middle, with the file's length and time kept, and then with growth too.
    for more in ["", "echo '{\"id\":\"x\"}' >>f"] {
        let (shell, server) = serve(documents(0..3000), "");
        drop(server);
        shell.ok("cp -p f old");
        shell.write("f", documents(0..3000).replace(":1500,", ":9500,"));
        shell.ok(&format!("touch -r old f; {more}"));
        let server = restart(&shell, "");
        assert!(server.notes.contains("has changed"));
        assert_eq!((server.get("/1500").status, server.get("/9500").status), (404, 200));
    }

    let (shell, server) = serve(documents(0..9), "");
    drop(server);
    shell.write("f", documents(0..5));
    check_has(&restart(&shell, ""), 0..5);
    assert_eq!(restart(&shell, "-key text").get("/1").status, 404);

    // A last line that goes on is another line.
    shell.ok(
        "printf 'ab\\ncd' >f; neap serve-file -r '.+' -db db -create-db-only f 2>&1; echo ef >>f",
    );
    let server = restart(&shell, "-r '.+'");
    assert_eq!(server.get("/_/keys").json()["keys"], serde_json::json!(["ab", "cdef"]));
}

#[test]
fn a_file_that_is_rewritten_under_the_server_is_an_error_and_no_wrong_answer() {
    for change in ["truncate -s 500 f", "tac f >g; cat g >f", "(echo; cat f) >g; cat g >f"] {
        let (shell, server) = serve(documents(0..3000), "");
        shell.ok("touch f");
        assert_eq!(server.get("/7").text(), document(7));
        shell.ok(&format!("{change}; sleep 0.01"));
        let changed = shell.read("f");
        for answer in [
            server.get("/1500"),
            server.get("/absent"),
            server.get("/_/keys"),
            server.post("/update?key=id", document(1)),
        ] {
            answer.refuses(500, "restart the server");
        }
        assert!(shell.read("f") == changed);
    }

    // An update of a file that has been replaced would be lost.
    let (shell, server) = serve(documents(0..3), "");
    shell.ok("cp f g; mv g f");
    server.post("/update?key=id", document(3)).refuses(500, "restart the server");
    server.get("/_/keys").refuses(500, "restart the server");

    // An edit far from both ends.
    let (shell, server) = serve(documents(0..3000), "");
    let tag = server.get("/1500").header("etag").unwrap().to_string();
    let at = documents(0..1501).len() - 4;
    shell.ok(&format!("printf X | dd of=f bs=1 seek={at} conv=notrunc status=none; sleep 0.01"));
    assert!(server.send("GET /1500", &[("if-none-match", &tag)]).text().contains('X'));
    server.post("/update?key=id", document(3)).refuses(500, "restart the server");
    server.get("/_/keys").refuses(500, "restart the server");
}

#[test]
fn updates_of_other_documents_leave_an_etag_as_it_is() {
    let (_shell, server) = serve(document(0), "");
    let tag = server.get("/0").header("etag").unwrap().to_string();
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            (1..50).for_each(|id| _ = server.post("/update?key=id", document(id)).text())
        });
        while !writer.is_finished() {
            assert_eq!(server.send("GET /0", &[("if-match", &tag)]).status, 200);
        }
    });
}

#[test]
fn readers_see_each_update_whole() {
    let round = |number: u32| {
        (0..20_000).map(|id| format!("{{\"id\":{id},\"v\":{number}}}\n")).collect::<String>()
    };
    let (_shell, server) = serve(round(0), "");
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            (1..12).for_each(|number| _ = server.post("/update?key=id", round(number)).text())
        });
        let mut last = 0;
        while !writer.is_finished() {
            let value = |line: &str| {
                serde_json::from_str::<serde_json::Value>(line).unwrap()["v"].as_u64().unwrap()
            };
            let values: Vec<_> =
                server.post("/_/documents", "[0, 9999, 19999]").text().lines().map(value).collect();
            assert!(values[0] >= last && values == [values[0]; 3], "{values:?} after {last}");
            last = value(&server.get("/5000").text());
            assert!(last >= values[0] && server.count() == 20_000);
        }
    });
}
