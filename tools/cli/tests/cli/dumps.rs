//! Dumps of our own, and those that RocksDB's and LMDB's real tools write.

use std::time::{Duration, SystemTime};

use neap::Expiry;

use crate::shell::{Entries, Shell};

fn some_entries() -> Entries {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut bytes = |lens| std::iter::repeat_n((), rng.usize(lens)).map(|()| rng.u8(..)).collect();
    let mut entries: Entries = (0..2000).map(|_| (bytes(1..40), bytes(0..300))).collect();
    entries.insert(b"empty".into(), vec![]);
    entries
}

/// Makes the RocksDB database `rocks`, and the LMDB environments `lmdb-plain` and `lmdb-named`.
pub fn make_peers(shell: &Shell) -> Entries {
    let entries = some_entries();
    let spell = |line: fn(String, String) -> String| -> String {
        entries.iter().map(|(key, value)| line(hex::encode(key), hex::encode(value))).collect()
    };
    shell.write("for-ldb", spell(|key, value| format!("0x{key} ==> 0x{value}\n")));
    let data = spell(|key, value| format!(" {key}\n {value}\n"));
    shell.write("for-mdb", format!("VERSION=3\nmapsize=99999744\nHEADER=END\n{data}DATA=END\n"));
    shell.ok("ldb --db=rocks --create_if_missing load --hex <for-ldb; mkdir lmdb-plain lmdb-named
              mdb_load lmdb-plain <for-mdb; for name in one two; do mdb_load -s $name lmdb-named <for-mdb; done");
    entries
}

#[test]
fn a_dump_keeps_bytes_options_and_expiry_times() {
    let (shell, mut entries) = (Shell::new(), some_entries());
    entries.extend([(vec![], vec![0; 1 << 20]), (vec![0xFF; 65_535], vec![1])]);
    let (db, name) = (shell.open("db"), "odd \"name\"\n");
    let options = "ttl=30d,compression=lz4,keep_newest=9000:0";
    let space = db.space_with(name, options.parse().unwrap()).unwrap();
    db.space("empty").unwrap();
    let far = SystemTime::UNIX_EPOCH + Duration::from_millis(9_007_199_254_740_993);
    let expiries = [Expiry::Never, Expiry::At(far), Expiry::After(Duration::from_secs(999))];
    let mut batch = neap::Batch::new();
    for ((key, value), expiry) in entries.iter().zip(expiries.into_iter().cycle()) {
        batch.put_expiring(&space, key, value, expiry).unwrap();
    }
    db.commit(&batch).unwrap();

    shell.ok("neap dump db >dump; sed 's/$/\\r\\n/' dump | zstd | neap restore copy; neap dump copy | cmp - dump");
    assert!(shell.entries("copy", name) == entries);
    let copy = shell.open("copy");
    assert_eq!(copy.space_names().unwrap(), ["empty", name]);
    let copied = copy.space(name).unwrap();
    assert_eq!(copied.options().unwrap(), space.options().unwrap());
    entries
        .keys()
        .for_each(|key| assert_eq!(copied.expiry(key).unwrap(), space.expiry(key).unwrap()));
    shell.fails("neap restore other dump --space one", 6, "a second space");
}

#[test]
fn the_dumps_of_rocksdb_and_lmdb_are_restored() {
    let shell = Shell::new();
    let entries = make_peers(&shell);
    shell.ok(r"ldb --db=rocks dump --hex | neap restore db
               ldb --db=rocks dump --hex | sed 's/$/\r/' | head -c -2 | neap restore db --space crlf
               mdb_dump lmdb-plain | sed 's/ *$//' | neap restore db --space plain
               mdb_dump -a lmdb-named | neap restore db");
    for space in ["default", "crlf", "plain", "one", "two"] {
        assert!(shell.entries("db", space) == entries, "{space}");
    }
}

#[test]
fn a_dump_that_is_cut_short_is_an_error_and_stores_no_wrong_value() {
    let shell = Shell::new();
    let entries = make_peers(&shell);
    shell.ok("ldb --db=rocks dump --hex >ldb; mdb_dump lmdb-plain >mdb; neap restore db ldb; neap dump db >own");
    for dump in ["ldb", "mdb", "own"] {
        for cut in ["-n -1", "-c 100000", "-c 100001", "-n 101"] {
            shell.fails(
                &format!("rm -rf cut; head {cut} {dump} | neap restore cut"),
                6,
                "Stored the first",
            );
            assert!(
                shell.entries("cut", "default").iter().all(|(key, value)| entries[key] == *value)
            );
        }
    }
    shell.fails("sed 9d ldb | neap restore db", 6, "should have");
    shell.fails("sed 9d own | neap restore db", 6, "should have");
}

#[test]
fn a_dump_that_would_be_misread_is_refused() {
    let shell = Shell::new();
    make_peers(&shell);
    shell.ok(r"mkdir dups; printf 'VERSION=3\ndupsort=1\nHEADER=END\n 00\n 01\n 00\n 02\nDATA=END\n' | mdb_load -s d dups
               mdb_dump -a dups >dups.dump; mdb_dump -p lmdb-plain >print.dump
               ldb --db=text --create_if_missing put key value; ldb --db=text dump >text.dump");
    shell.fails("neap restore db dups.dump", 6, "several values");
    shell.fails("neap restore db print.dump", 6, "without -p");
    shell.fails("neap restore db text.dump", 6, "with --hex");
    shell.fails(r#"echo '{"neap_dump":2}' | neap restore db"#, 6, "newer");
    shell.fails(r#"echo '{"id":1}' | neap restore db"#, 6, "line 1");
    shell.fails("neap restore db", 6, "empty");
    assert!(!shell.path("db").exists());
    shell.fails("mdb_dump lmdb-named | neap restore db", 6, "with -a");
}

#[test]
fn a_space_that_exists_keeps_its_options_and_so_its_keys() {
    let shell = Shell::new();
    shell.ok(r#"echo '{"id":"z"}' | neap load from s -k id --space-options keep_newest=1:2
                neap put db s aa1 old; neap put db s aa2 new"#);
    shell.fails("neap dump from | neap restore db", 0, "keeps its options");
    assert_eq!(shell.ok("neap reclaim db >/dev/null; neap scan db s --keys-only"), "aa1\naa2\nz\n");
}
