//! spaces, stats, residency, verify, backup, repair and reclaim.

use std::fs;

use crate::shell::Shell;

/// A database of a thousand documents, each of a thousand bytes.
fn loaded() -> Shell {
    let shell = Shell::new();
    shell.ok(r#"for n in {1000..1999}; do printf '{"id":%d,"pad":"%980s"}\n' $n "doc$n"; done | neap load db s -k id"#);
    shell
}

#[test]
fn spaces_and_stats_describe_the_database() {
    let shell = loaded();
    let space = shell.json("neap spaces db --format json");
    assert!((900..1100).contains(&space["estimated_keys"].as_u64().unwrap()));
    assert_eq!(space["options"], "ttl=none,compression=none,keep_newest=all");
    assert!(shell.ok("neap spaces db").starts_with("SPACE  ESTIMATED KEYS  OPTIONS\ns  "));

    let stats = shell.json("neap stats db --format json");
    let log_bytes = shell.json("cat db/*.log | wc -c");
    assert_eq!(
        (&stats["files"][0]["size_bytes"], &stats["spaces"][0]["shards"]),
        (&log_bytes, &1.into())
    );
    assert!((1_000_000..1_100_000).contains(&stats["spaces"][0]["live_bytes"].as_u64().unwrap()));
    assert!(shell.ok("neap stats db").contains("LARGEST SHARD"));
    assert!(shell.ok("neap stats db --format prometheus").contains("neap_spaces{db=\"db\"} 1\n"));
    shell.ok("neap stats db --format prometheus | promtool check metrics");
}

#[test]
fn residency_follows_the_page_cache() {
    let shell = loaded();
    // A hole is not cached until it is read, on any file system.
    shell.ok("truncate -s 100M file; touch empty");
    let file = shell.json("neap residency file --format json");
    assert_eq!((&file["cached_bytes"], &file["size_bytes"]), (&0.into(), &(100 << 20).into()));
    assert_eq!(
        shell.json("echo hello >file; neap residency file --format json")["cached_bytes"],
        6
    );
    assert_eq!(shell.json("neap residency empty --format json")["size_bytes"], 0);
    let total = shell.json("neap residency db --format json | tail -1");
    assert_eq!(
        (&total["path"], &total["size_bytes"]),
        (&"db".into(), &shell.json("cat db/* | wc -c"))
    );
    shell.fails("neap residency absent", 6, "No such file");
    shell.fails("mkfifo pipe; neap residency pipe", 8, "not a regular file");
}

#[test]
fn verify_finds_damage_and_repair_saves_the_rest() {
    let shell = loaded();
    assert!(shell.ok("neap verify db").starts_with("Sound through commit"));
    assert_eq!(shell.ok("neap repair db same"), "Nothing was lost.\n");
    let mut expected = shell.entries("db", "s");
    assert!(shell.entries("same", "s") == expected);

    let path = shell.path(shell.ok("grep -l doc1500 db/*.log").trim());
    let mut bytes = fs::read(&path).unwrap();
    let at = bytes.windows(7).position(|window| window == b"doc1500").unwrap();
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
    shell.fails("neap verify db", 5, "for the key \"1500\"");
    for command in ["get db s 1500", "scan db s", "dump db"] {
        shell.fails(&format!("neap {command}"), 5, "damaged");
    }
    shell.fails("neap repair db mended >&2", 5, "lost the key \"1500\"");
    expected.remove(&b"1500"[..]);
    assert!(shell.entries("mended", "s") == expected);
}

#[test]
fn a_backup_is_brought_up_to_date() {
    let shell = loaded();
    shell.ok("neap backup db copy; neap put db s new value; neap backup db copy --no-links");
    assert!(shell.entries("copy", "s") == shell.entries("db", "s"));
    assert_eq!(shell.ok("find copy -type f -links +1"), "");
    shell.fails("mkdir other; touch other/mine; neap backup db other", 2, "mine");
}

#[test]
fn reclaim_gives_back_what_was_deleted() {
    let shell = loaded();
    let sizes = shell.json("neap delete db s {100..199}{1..9}; neap reclaim db --format json");
    assert!(sizes["before_bytes"].as_u64().unwrap() > 500_000);
    assert_eq!(sizes["after_bytes"], shell.json("cat db/0* | wc -c"));
    assert!(sizes["after_bytes"].as_u64().unwrap() < 150_000);
    assert_eq!(shell.entries("db", "s").len(), 100);
}
