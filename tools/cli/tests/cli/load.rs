//! Loading JSON lines.

use crate::shell::{Entries, Shell};

const CLEAN: &str = "{\"id\":\"é\",\"n\":1}\n{\"id\":2,\"n\":2}\n{\"n\":{\"id\":0},\"id\":\"c\"}\n";

fn entries<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Entries {
    pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

#[test]
fn a_file_gives_the_same_however_it_was_saved() {
    let expected = entries(["é", "2", "c"].into_iter().zip(CLEAN.lines()));
    for save in [
        "cat in",
        r"printf '\xef\xbb\xbf'; cat in",
        r"sed 's/$/\r/' in",
        r"sed 's/^/\xef\xbb\xbf/; s/$/ \r\n\t\r\n/' in",
        "echo; cat in; echo",
        "head -c -1 in",
        r"printf '\xff\xfe'; iconv -f UTF-8 -t UTF-16LE in",
        "gzip <in",
        "zstd <in",
        "pzstd -q <in",
        "lz4 <in",
        "head -c 5 in | gzip; tail -c +6 in | gzip",
        "head -c 5 in | zstd; tail -c +6 in | zstd",
        "head -c 5 in | lz4; lz4 </dev/null; tail -c +6 in | lz4",
    ] {
        let shell = Shell::new();
        shell.write("in", CLEAN);
        assert_eq!(
            shell.ok(&format!("({save}) >saved; neap load db s saved -k id")),
            "Stored 3 documents.\n"
        );
        assert_eq!(shell.json("cat saved | neap load db t -k id --format json")["stored"], 3);
        assert_eq!(
            [shell.entries("db", "s"), shell.entries("db", "t")],
            [expected.clone(), expected.clone()],
            "{save}"
        );
    }
}

#[test]
fn a_key_keeps_its_digits_and_loses_its_escapes() {
    let shell = Shell::new();
    let numbers = ["123456789012345678901234567890", "1.50", "-0", "1E+400"];
    let mut lines = Vec::from(numbers.map(|number| (number, format!("{{\"a.b\": {number} }}"))));
    lines.push(("\"\n😀", r#"{"a\u002eb":"\"\n\ud83d\ude00"}"#.into()));
    lines.push((
        "deep",
        format!(r#"{{"a.b":"deep","x":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000)),
    ));
    shell.write("in", lines.iter().map(|(_, line)| &**line).collect::<Vec<_>>().join("\n"));
    shell.ok("neap load db s in --key a.b");
    assert_eq!(shell.entries("db", "s"), entries(lines.iter().map(|(key, line)| (*key, &**line))));
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    let long_key = format!("{{\"id\":\"{}\"}}", "k".repeat(65_536));
    for (bad, cause) in [
        (&br#"{"id":1,}"#[..], "bad JSON at byte 9: trailing comma"),
        (br#"{"id":1}{"id":2}"#, "bad JSON at byte 9: trailing characters"),
        (br#"{"id":1,"x":tru}"#, "bad JSON"),
        (br#"{"ID":1}"#, "it has no field \"id\""),
        (br#"{"id":null}"#, "\"id\" is null, and a key must be"),
        (br#"{"id":[1]}"#, "\"id\" is an array"),
        (br#"{"id":"\ud83d"}"#, "\"id\" is a string with half"),
        (br#"[{"id":1}]"#, "it starts a JSON array"),
        (b"{", "the object does not end"),
        (b"id,name", "it is not a JSON object"),
        (b"{\"id\":1,\"x\":\"\xe9\"}", "byte 14 is not UTF-8"),
        (long_key.as_bytes(), "the key's length in bytes is 65536"),
    ] {
        let shell = Shell::new();
        shell.write("in", [b"{\"id\":0}\n\n", bad, b"\n{\"id\":9}\n"].concat());
        shell.fails("neap load db s in -k id", 6, &format!("line 3: {cause}"));
        assert_eq!(shell.entries("db", "s"), entries([("0", "{\"id\":0}")]));
    }
}

#[test]
fn a_long_file_is_stored_in_order_and_as_far_as_it_says() {
    let (shell, mut rng) = (Shell::new(), fastrand::Rng::with_seed(1));
    let (mut text, mut expected) = (String::new(), Entries::new());
    for number in 1..=60_000 {
        let (key, pad) =
            (rng.u32(..5000), if number % 9000 == 0 { 700_000 } else { rng.usize(..99) });
        let line = format!("{{\"id\":{key},\"n\":{number},\"pad\":\"{}\"}}", "x".repeat(pad));
        text += if number == 50_001 { "oops" } else { &line };
        text += "\n";
        if number <= 50_000 {
            expected.insert(key.to_string().into(), line.into());
        }
    }
    shell.write("in", text);
    let message =
        "line 50001: it is not a JSON object\nStored 50000 documents, through line 50000,";
    shell.fails("neap load db s in -k id", 6, message);
    assert!(shell.entries("db", "s") == expected);
}

#[test]
fn a_compressed_file_that_is_cut_short_is_an_error() {
    let shell = Shell::new();
    shell.ok(r#"seq -f '{"id":%.0f}' 1000 >in"#);
    for (packer, cut) in ["gzip", "zstd", "lz4"]
        .into_iter()
        .flat_map(|packer| [1, 4, 8, 100].map(|cut| (packer, cut)))
    {
        shell.fails(
            &format!("{packer} <in | head -c -{cut} | neap load db s -k id"),
            6,
            "cannot read",
        );
    }
}

#[test]
fn input_that_cannot_be_read_makes_no_database() {
    let shell = Shell::new();
    shell.fails("neap load db s absent -k id", 6, "No such file");
    shell.fails("neap load db s . -k id", 6, "directory");
    shell.fails(r"printf 'PK\3\4' | neap load db s -k id", 6, "zip archive");
    shell.fails("echo VERSION=3 | neap load db s -k id", 6, "neap restore");
    shell.fails(r#"echo '{"id":1}' | neap load db s -k typo"#, 6, "Nothing was stored");
    assert_eq!(shell.ok("ls"), "");
}

#[test]
fn a_line_from_a_slow_pipe_is_stored_at_once() {
    let shell = Shell::new();
    let feed =
        r#"echo '{"id":1}'; timeout 60 sh -c 'until neap get db s 1; do sleep 0.05; done' &>seen"#;
    shell.ok(&format!("({feed}) | neap load db s -k id"));
}
