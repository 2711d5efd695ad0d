//! get, put, delete and scan.

use std::time::{Duration, SystemTime};

use crate::shell::Shell;

fn with_keys() -> Shell {
    let shell = Shell::new();
    shell.ok("for key in a ab b c; do neap put db s $key value-$key; done");
    shell
}

#[test]
fn any_bytes_go_in_and_come_out() {
    let shell = Shell::new();
    shell.write("value", Vec::from_iter(0..=255));
    shell.ok(r"neap put db s $'\xff\n' <value; neap get db s $'\xff\n' | cmp - value");
    shell.ok("neap get db s ff0a -k hex -v base64 | base64 -d | cmp - value");
    shell.ok("base64 value | neap put db s '' -v base64; neap get db s '' | cmp - value");
    assert_eq!(shell.ok("neap put db t 0x00FF '' -e hex; neap scan db t -e base64"), "AP8=\t\n");
    assert_eq!(
        shell.ok("neap scan db t --format json"),
        "{\"key_base64\":\"AP8=\",\"value\":\"\"}\n"
    );
    assert_eq!(shell.ok("neap put db u -5 -7; neap get db u -5"), "-7");
    shell.fails("neap put db s abc d -e hex", 2, "the key is not hex");
}

#[test]
fn a_key_can_be_given_a_life() {
    let (shell, hour) = (Shell::new(), Duration::from_secs(3600));
    let ms = || (SystemTime::UNIX_EPOCH.elapsed().unwrap() + hour).as_millis() as u64;
    let before = ms();
    let entry = shell.json("neap put db s k v --ttl 1h; neap get db s k --format json");
    assert!((before..=ms()).contains(&entry["expires_ms"].as_u64().unwrap()));
}

#[test]
fn a_scan_keeps_to_its_bounds() {
    let shell = with_keys();
    assert_eq!(shell.ok("neap scan db s -n 2"), "a\tvalue-a\nab\tvalue-ab\n");
    for (options, keys) in [
        ("--prefix a", "a ab "),
        ("--from ab --to c", "ab b "),
        ("--to b --reverse", "ab a "),
        ("--to ''", ""),
        ("--from c --to a", ""),
        ("-k hex --from 62", "62 63 "),
    ] {
        assert_eq!(
            shell.ok(&format!("neap scan db s --keys-only {options}")).replace('\n', " "),
            keys
        );
    }
}

#[test]
fn deleting_everything_takes_saying_so() {
    let shell = with_keys();
    let after =
        |options| shell.ok(&format!("neap delete db s {options}; neap scan db s --keys-only"));
    shell.fails("neap delete db s", 2, "required");
    shell.fails("neap delete db s --prefix ''", 2, "--all");
    shell.fails("neap delete db s --from ''", 2, "--all");
    shell.fails("neap delete db s 61 zz -k hex", 2, "not hex");
    assert_eq!(after("b absent"), "a\nab\nc\n");
    assert_eq!(after("--prefix a"), "c\n");
    assert_eq!(after("--all"), "");
}

#[test]
fn what_is_missing_has_its_own_code_and_is_not_made() {
    let shell = with_keys();
    shell.fails("neap get db s absent", 1, "no key \"absent\"");
    for command in ["get X s k", "scan X s", "delete X s k", "dump X s"] {
        shell.fails(&format!("neap {}", command.replace("X s", "db other")), 3, "no space");
        shell.fails(&format!("neap {}", command.replace('X', "nowhere")), 3, "no database");
    }
    for command in ["spaces X", "stats X", "verify X", "reclaim X", "backup X to", "repair X to"] {
        shell.fails(&format!("neap {}", command.replace('X', "nowhere")), 3, "no database");
    }
    assert_eq!(shell.ok("ls"), "db\n");
    assert_eq!(shell.json("neap spaces db --format json")["space"], "s");
}

#[test]
fn beside_a_writer_reads_work_and_writes_are_refused() {
    let shell = with_keys();
    let db = shell.open("db");
    db.space("s").unwrap().put("b", "newer").unwrap();
    assert_eq!(shell.ok("neap get db s b"), "newer");
    shell.ok("neap scan db s; neap spaces db; neap stats db; neap verify db; neap dump db >dump");
    assert_eq!(shell.ok("neap backup db copy >/dev/null; neap get copy s b"), "newer");
    for command in [
        "put db s k v",
        "delete db s a",
        "reclaim db",
        "load db s -k id",
        "restore db dump",
        "repair db to",
    ] {
        shell.fails(&format!("neap {command}"), 4, "locked");
    }
}

#[test]
fn reading_changes_nothing() {
    let shell = with_keys();
    let state = || shell.ok("stat -c '%n %s %y' db db/*; cat db/* | cksum");
    let before = state();
    shell.ok("neap get db s a; neap scan db s; neap spaces db; neap stats db; neap verify db");
    shell.ok("neap dump db; neap residency db; neap backup db copy; neap repair db mended");
    assert_eq!(state(), before);
}
