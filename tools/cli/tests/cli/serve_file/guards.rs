//! What every server does: access, TLS, limits, the log, metrics and stopping.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::{document, documents, serve};
use crate::server::{Server, wait_until};
use crate::shell::Shell;

fn connect(server: &Server, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

/// All that comes until the server closes the connection.
fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn beyond_loopback_it_needs_a_token_or_the_word() {
    let shell = Shell::new();
    shell.write("f", document(1));
    shell.write("token", "\u{FEFF}s3cret\r\n");
    shell.fails("neap serve-file -key id -addr :0 f", 2, "--no-token");
    shell.fails("NEAP_TOKEN= neap serve-file -key id -addr :0 f", 2, "one word");
    for script in
        ["exec neap serve-file -token-file token", "NEAP_TOKEN=s3cret exec neap serve-file"]
    {
        let server = Server::start(&shell, &format!("{script} -key id -addr :0 f"));
        for line in ["GET /1", "GET /metrics", "POST /update?key=id"] {
            assert_eq!(server.send(line, &[]).header("www-authenticate"), Some("Bearer"));
            assert_eq!(server.send(line, &[("authorization", "Bearer s3cre")]).status, 401);
            assert_eq!(
                server.send(line, &[("authorization", "bearer s3cret"), ("host", "any")]).status,
                200
            );
        }
    }
    assert_eq!(Server::of_file(&shell, "-key id -addr :0 -no-token f").get("/1").status, 200);
}

#[test]
fn tls() {
    let shell = Shell::new();
    shell.write("f", document(1));
    shell.ok("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert \
              -subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>&1");
    shell.fails("neap serve-file -key id -tls-cert key -tls-key key f", 2, "cannot use");
    let server = Server::of_file(&shell, "-key id -tls-cert cert -tls-key key f");
    assert_eq!(shell.ok(&format!("curl -sS --cacert cert {}/1", server.url)), document(1));
}

#[test]
fn pages_of_other_sites_are_refused_unless_they_are_listed() {
    let (_shell, server) = serve(document(1), "-allow-origin https://App.example:443/");
    for header in [
        ("origin", "https://other.example"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("host", "other.example"),
    ] {
        assert_eq!(
            server
                .try_send("POST /update?key=id", &[header], document(2).as_bytes())
                .unwrap()
                .status,
            403
        );
        assert_eq!(server.send("GET /1", &[header]).status, 403);
    }
    assert_eq!(server.count(), 1);
    assert_eq!(server.send("GET /1", &[("origin", &server.url)]).status, 200);
    assert_eq!(server.send("GET /1", &[("host", "localhost:1")]).status, 200);
    let listed = ("origin", "https://app.example");
    let answer = server.send("GET /1", &[listed, ("sec-fetch-site", "cross-site")]);
    assert_eq!(
        (answer.status, answer.header("access-control-allow-origin")),
        (200, Some(listed.1))
    );
    let preflight =
        server.send("OPTIONS /1", &[listed, ("access-control-request-headers", "range")]);
    assert_eq!(
        (preflight.status, preflight.header("access-control-allow-headers")),
        (204, Some("range"))
    );
}

#[test]
fn large_bodies_and_slow_clients_are_cut_off() {
    let large = format!("{{\"id\":9,\"x\":\"{}\"}}\n", "x".repeat(30 << 20));
    let (shell, server) = serve(large, "-max-body-mib 1 -client-timeout 1");
    let post = "POST /update?key=id HTTP/1.1\r\n";
    let [silent, half_head, half_body, too_large, _not_reading] = [
        String::new(),
        post.into(),
        format!("{post}content-length: 99\r\n\r\n{{"),
        format!("{post}content-length: 1048577\r\n\r\n"),
        "GET /9 HTTP/1.1\r\n\r\n".into(),
    ]
    .map(|text| connect(&server, &text));
    assert_eq!(rest_of(silent) + &rest_of(half_head), "");
    assert!(rest_of(half_body).starts_with("HTTP/1.1 408"));
    assert!(rest_of(too_large).starts_with("HTTP/1.1 413"));
    wait_until(|| server.get("/metrics").text().contains("neap_http_connections 1\n"));

    shell.write("body", documents(0..12_000));
    let curl = format!("curl -s -o /dev/null -w '%{{http_code}}' {}/update?key=id", server.url);
    assert_eq!(shell.ok(&format!("gzip <body | {curl} --data-binary @-")), "413");
    shell.run(&format!("{curl} -X POST -T - <body"));
    assert!(
        server.get("/metrics").text().contains("neap_http_responses_total{status=\"413\"} 3\n")
    );
    assert_eq!(server.count(), 1);
}

#[test]
fn the_log_keeps_text_as_text_and_the_metrics_are_well_formed() {
    let (shell, server) = serve(document(1), "-log log");
    server.get("/1");
    rest_of(connect(&server, "GET /\"\\\u{9b} HTTP/1.0\r\n\r\n"));
    let undated =
        shell.ok(r"sed -E 's,\[[0-9]{2}/[A-Z][a-z]{2}/[0-9]{4}(:[0-9]{2}){3} \+0000\],DATE,' log");
    let expected = [
        format!(r#"127.0.0.1 - - DATE "GET /1 HTTP/1.1" 200 {}"#, document(1).len()),
        r#"127.0.0.1 - - DATE "GET /\"\\\xc2\x9b HTTP/1.0" 404 21"#.into(),
    ];
    assert_eq!(undated.lines().collect::<Vec<_>>(), expected);

    let metrics = server.get("/metrics").text();
    assert!(
        metrics.contains("neap_http_responses_total{status=\"404\"} 1\n")
            && metrics.contains("space=\"pages\"")
    );
    shell.write("metrics", metrics);
    shell.ok("promtool check metrics <metrics");
    server.post("/update?key=id", r#"{"id":"metrics"}"#).text();
    assert_eq!(server.get("/metrics").json()["id"], "metrics");
    assert!(server.get("/_/metrics").text().contains("neap_http_connections"));
}

#[test]
fn sigterm_lets_a_request_in_hand_finish() {
    let (shell, mut server) = serve("", "");
    let body = document(1);
    let head = format!(
        "POST /update?key=id HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    let (mut stream, idle) = (connect(&server, &head), connect(&server, ""));
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    server.count();
    server.terminate(&shell);
    assert_eq!(rest_of(idle), "");
    stream.write_all(body.as_bytes()).unwrap();
    assert!(rest_of(stream).starts_with("HTTP/1.1 200"));
    assert!(server.process.wait().unwrap().success());
    assert_eq!(shell.read("f"), body.as_bytes());
}
