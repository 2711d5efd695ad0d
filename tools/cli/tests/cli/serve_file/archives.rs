//! WARC, tar, stargz and ZipNum.

use serde_json::json;

use super::{document, documents, serve};
use crate::server::Server;
use crate::shell::Shell;

#[test]
fn a_warc_that_wget_wrote_is_served_by_url() {
    let (shell, site) = serve(documents(0..3) + r#"{"id":"a b"}"#, "");
    let pages = ["/1", "/blob?2", "/a%20b"].map(|path| format!("{}{path}", site.url));
    shell.write("urls", pages.join("\n"));
    shell.ok("wget -q --no-proxy -i urls -O pages --warc-file=w; gunzip -k w.warc.gz");
    for file in ["w.warc.gz", "w.warc"] {
        let server = Server::of_file(&shell, file);
        for (url, body) in pages.iter().zip([document(1), document(2), "{\"id\":\"a b\"}\n".into()])
        {
            let answer = server.get(&format!("/{url}"));
            let record = answer.text();
            assert!(record.starts_with("WARC/1.0\r\nWARC-Type: response\r\n"), "{record}");
            assert!(record.ends_with(&format!("\r\n\r\n{body}\r\n\r\n")), "{record}");
            assert_eq!(answer.header("content-type"), Some("application/warc"));
            assert_eq!(server.get(&format!("/blob?{url}")).text(), record);
        }
        assert_eq!(
            server.get("/_/keys?prefix=http:").json()["keys"],
            json!([pages[0], pages[2], pages[1]])
        );
    }
    shell.fails(
        "head -c 1400 w.warc >cut; neap serve-file -create-db-only cut",
        6,
        "the record at byte",
    );
}

#[test]
fn a_tar_or_a_stargz_layer_is_served_by_path() {
    let (shell, long, large) = (Shell::new(), "n".repeat(150), documents(0..15_000));
    shell.ok(&format!("mkdir -p tree/sub; cd tree; echo '<script>' >'sub/a b.html'; echo long >{long}; touch empty"));
    shell.write("tree/large", &large);
    shell.ok("cd tree; ln large twin; ln -s large symbolic");
    // As in stargz: a member for each entry and for each part of a large one, and an empty one last.
    let layer = "cd tree; for name in ./* ./sub/*; do tar -c -b1 --no-recursion \"$name\" | head -c -1024 |
                 split -b 400K --filter 'gzip -c'; done >../f; (head -c 1024 /dev/zero | gzip; gzip </dev/null) >>../f";
    for make in [
        "tar -cf f -C tree .",
        "tar -c --format=pax -C tree . | neap pack - - --format zstd >f",
        layer,
    ] {
        shell.ok(make);
        let server = Server::of_file(&shell, "f");
        assert_eq!(
            server.get("/_/keys").json()["keys"],
            json!(["empty", "large", long, "sub/a b.html", "twin"])
        );
        let page = server.get("/sub/a%20b.html");
        assert_eq!(
            (&*page.text(), page.header("content-type")),
            ("<script>\n", Some("application/octet-stream"))
        );
        assert_eq!(
            (server.get("/empty").text(), server.get(&format!("/{long}")).text()),
            ("".into(), "long\n".into())
        );
        assert!(server.get("/large").text() == large && server.get("/twin").text() == large);
        assert_eq!(
            server.send("GET /large", &[("range", "bytes=-9")]).text(),
            large[large.len() - 9..]
        );

        let many = server.post("/_/documents", json!([long, "absent"]).to_string());
        let boundary = many.header("content-type").unwrap().split_once("boundary=").unwrap().1;
        let expected = "\r\n--B\r\nContent-Type: application/octet-stream\r\nContent-Length: 5\r\n\r\nlong\n\
                        \r\n--B\r\nStatus: 404\r\n\r\n\r\n--B--\r\n";
        assert_eq!(many.text().replace(boundary, "B"), expected);
    }
    for (make, words) in [
        ("tar -czf f tree", "not seekable"),
        ("tar -c tree/large | head -c -20000 >f", "cut short"),
        ("truncate -s 1M holes; echo >>holes; tar -cSf f --format=pax holes", "sparse"),
        (
            "tar -cf f --format=pax $(seq -f \"--pax-option=a%.0f:=$(printf %099999d 0)\" 11) tree/empty",
            "1 MiB",
        ),
    ] {
        shell.fails(&format!("{make}; neap serve-file -create-db-only f"), 6, words);
    }
}

#[test]
fn a_tar_that_is_still_arriving_is_served_once_it_is_whole() {
    let shell = Shell::new();
    shell.ok("mkdir WARC; head -c 2000001 /dev/zero >WARC/a; echo b >WARC/b; tar -cf whole WARC/a WARC/b");
    shell.fails(
        "head -c 2000520 whole >f; neap serve-file -create-db-only f",
        6,
        "the record at byte",
    );
    shell.fails("neap serve-file -key id whole", 6, "it is an archive");
    shell.ok("tail -c +2000521 whole >>f");
    assert_eq!(Server::of_file(&shell, "f").get("/WARC/b").text(), "b\n");
}

#[test]
fn a_zipnum_cluster_is_served_by_key_or_prefix() {
    let (shell, mut random) = (Shell::new(), fastrand::Rng::with_seed(8));
    let mut line = |number| {
        // One URL has so many captures, at so few times, that they fill several blocks.
        let page = if number % 4 == 0 { 15 } else { random.u32(..200) };
        format!("org,example)/{page} 202{}0101000000 {{\"n\": {number}}}\n", random.u32(..2))
    };
    let mut lines: Vec<_> = (0..1200).map(&mut line).collect();
    lines.sort();
    shell.write("cdx", lines.concat());
    shell.ok(r#"mkdir far; split -l 7 -d -a 3 cdx block; for block in block*; do
        name=part-${block:5:1}; shard=$name.gz; [ $name = part-1 ] && shard=far/away; touch $shard
        offset=$(stat -c %s $shard); gzip -c $block >>$shard
        printf '%s\t%s\t%s\t%s\t1\r\n' "$(head -1 $block | cut -d' ' -f1,2)" $name $offset $(($(stat -c %s $shard) - offset))
        done >cluster.idx; printf 'part-1\thttp://elsewhere.invalid/\tfar/away\n' >cluster.loc"#);
    let server = Server::of_file(&shell, "cluster.idx");
    let starting = |start: &str| {
        lines.iter().filter(|line| line.starts_with(start)).cloned().collect::<String>()
    };
    for page in 0..200 {
        let (answer, expected) = (
            server.get(&format!("/org,example)/{page}")),
            starting(&format!("org,example)/{page} ")),
        );
        if expected.is_empty() {
            assert_eq!(answer.status, 404)
        } else {
            assert_eq!(answer.text(), expected)
        }
    }
    assert_eq!(
        server.get("/org,example)/15%2020210101000000").text(),
        starting("org,example)/15 2021")
    );
    for prefix in ["", "org,example)/1", "org,example)/15", "org,example)/99", "a", "z"] {
        let pages = server.pages(&format!("/_/documents?prefix={prefix}&limit=23"));
        assert_eq!(pages.iter().map(|page| page.text()).collect::<String>(), starting(prefix));
    }
    assert_eq!(
        server.get("/_/keys?limit=1").json()["keys"][0],
        lines[0].split(" {").next().unwrap()
    );
    let many = server.post("/_/documents", r#"["org,example)/15", "absent", "org,example)/0"]"#);
    assert_eq!(many.text(), starting("org,example)/15 ") + &starting("org,example)/0 "));

    shell.ok("rm far/away");
    server.get("/_/documents?from=org,example)/9").refuses(500, "shard part-1");
    shell.fails(
        "tac cluster.idx >wrong; neap serve-file -create-db-only wrong",
        6,
        "sorted by bytes",
    );
    shell.ok("mkdir inner; sed 's,part-0,../part-0,' cluster.idx >inner/cluster.idx");
    Server::of_file(&shell, "inner/cluster.idx").get("/_/documents").refuses(500, "outside");
}
