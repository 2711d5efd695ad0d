//! microblob's flags and INI file, and what is said of a file that cannot be served.

use crate::server::Server;
use crate::shell::Shell;

#[test]
fn each_way_to_find_keys_has_an_index_of_its_own() {
    let shell = Shell::new();
    shell.write(
        "f",
        "{\"one\":{\"id\":0},\"a.b\":\"x-1\"}\n\n{\"two\":2,\"a.b\":null}\n{\"three\":3,\"a.b\":\"x-33\"}\n",
    );
    let servers = [
        ("--key=a.b -ignore-missing-keys -batch 5 -t=false f", "/x-33", 2),
        ("-r '-[0-9]+' --ignore-missing-keys=true f", "/-33", 2),
        ("--t f", "/three", 3),
    ]
    .map(|(flags, path, count)| (Server::of_file(&shell, flags), path, count));
    for (server, path, count) in &servers {
        assert_eq!(server.get(path).text(), "{\"three\":3,\"a.b\":\"x-33\"}\n");
        assert_eq!(server.count(), *count);
    }
    assert!(servers[0].0.notes.contains("no key: 1."));
    servers[0].0.post("/update?key=typo", r#"{"a.b":1}"#).refuses(400, "no line has a key");
    shell.write("go", "{\"id\":\"abé\"}\n");
    let server = Server::of_file(&shell, r#"-r '^{"id":"[\w]{1,9}' go"#);
    assert_eq!(server.get("/_/keys").json()["keys"][0], "{\"id\":\"ab");
    assert!(shell.ok("neap serve-file -h").contains("--create-db-only"));
    assert_eq!(shell.ok("neap serve-file -version").trim(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn an_ini_file() {
    let shell = Shell::new();
    shell.write("my file", "{\"id\":\"ai-7\"}\n");
    shell.write(
        "microblob.ini",
        "\u{FEFF}; settings\r\n[main]\r\nfile = \"my file\"\r\nkey = id ; the field\r\npattern =\r\n\
         toplevel = false\r\ndb = index\r\naddr = 127.0.0.1:0\r\nlog = access.log\r\nbatch = 30000\r\n\r\n\
         [other]\r\nfile = my file\r\npattern = \\d+\r\naddr = nowhere\r\n",
    );
    let server = Server::start(&shell, "exec neap serve-file -c microblob.ini");
    assert_eq!(server.get("/ai-7").status, 200);
    shell.ok("test -s access.log -a -d index");
    assert_eq!(Server::of_file(&shell, "-c microblob.ini -s other").get("/7").status, 200);
    shell.fails("neap serve-file -c microblob.ini -s third", 2, "no section [third]");
}

#[test]
fn a_missing_file_is_made_and_other_databases_are_left_alone() {
    let shell = Shell::new();
    shell.ok("mkdir old; echo x >old/CURRENT; neap put own s k v");
    assert_eq!(
        shell.ok("neap serve-file -key id -db old -create-db-only f 2>&1"),
        "neap: There was no \"f\", so it was made empty.\nIndexed 0 keys in old/neap\n"
    );
    assert_eq!(shell.read("f"), b"");
    shell.fails("neap serve-file -key id -db own f", 6, "not the index of a file");
    assert_eq!(shell.ok("neap get own s k"), "v");
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_the_cause() {
    for (text, words) in [
        (&b"{\"id\":1}\n\n{\"id\":2,}\n"[..], "line 3: bad JSON at byte 9"),
        (b"{\"id\":1}\r\n{\"name\":2}\r\n", "line 2: it has no field \"id\"; -ignore-missing-keys"),
        (b"[\n{\"id\":1},\n{\"id\":2}\n]\n", "line 1: it starts a JSON array"),
        (b"{\n  \"id\": 1\n}\n", "line 1: the object does not end"),
        (b"{\"id\":\"caf\xE9\"}\n", "line 1: byte 11 is not UTF-8"),
        (b"\xFF\xFE{\0}\0", "UTF-16"),
        (b"{\"id\":1}\r{\"id\":2}\r", "CR alone"),
    ] {
        let shell = Shell::new();
        shell.write("f", text);
        shell.fails("neap serve-file -key id -create-db-only f", 6, words);
        assert_eq!(shell.ok("ls"), "f\n");
    }
    let shell = Shell::new();
    shell.fails("echo -n '[{' >f; truncate -s 2G f; neap serve-file -t f", 6, "JSON array");
    shell.fails("echo '{}' >f; neap serve-file f", 6, "-key, -r or -t");
    shell.fails("neap serve-file -r '(' f", 2, "unclosed group");
    shell.fails("neap serve-file -key id .", 6, "not a regular file");
}
