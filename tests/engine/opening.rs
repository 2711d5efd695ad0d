//! What opens, what does not, and what opening leaves behind.

use std::fs;

use neap::ErrorKind::{Corrupt, InvalidArgument, Locked, NotFound, ReadOnly, Unsupported};
use neap::{Batch, Db, Options};
use tempfile::TempDir;

use crate::fixture::{
    Expected, Reading, Sandbox, assert_fails, assert_fails_saying, calm, contents, key, noise,
};

#[test]
fn nothing_is_created_unless_that_is_asked_for() {
    let folder = TempDir::new().unwrap();
    for options in [Options::new().create(false), Options::new().read_only(true)] {
        for path in [folder.path().to_owned(), folder.path().join("missing")] {
            assert_fails_saying(Db::open(path, options.clone()), NotFound, "no database");
        }
    }
    assert!(contents(folder.path()).is_empty());
    Db::open(folder.path().join("new"), Options::new()).unwrap();
    Db::open(folder.path().join("new"), Options::new().create(false)).unwrap();
}

#[test]
fn a_path_that_cannot_be_a_database_is_refused() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("file");
    fs::write(&file, "text").unwrap();
    assert_fails_saying(Db::open("", Options::new()), InvalidArgument, "empty");
    assert_fails_saying(Db::open(&file, Options::new()), InvalidArgument, "not a directory");
    let orphan = folder.path().join("no/parent");
    assert_fails_saying(Db::open(orphan, Options::new()), neap::ErrorKind::Io, "no/parent");
    assert_eq!(contents(folder.path()).len(), 1);
}

#[test]
fn a_folder_that_holds_something_else_is_left_alone() {
    for names in [&["notes.txt"][..], &["000003.log"], &["MANIFEST", "CURRENT"]] {
        let sandbox = Sandbox::new(calm());
        names.iter().for_each(|name| fs::write(sandbox.path().join(name), "not ours").unwrap());
        let before = contents(sandbox.path());
        assert_fails_saying(sandbox.try_open(), InvalidArgument, "not a Neap database");
        assert_eq!(contents(sandbox.path()), before);
    }
}

#[test]
fn strays_of_ours_are_removed_and_other_files_are_kept() {
    let sandbox = Sandbox::new(calm());
    sandbox.open().space("s").unwrap().put("k", "v").unwrap();
    fs::write(sandbox.path().join("notes.txt"), "kept").unwrap();
    let before = contents(sandbox.path());
    for name in ["00000900.log", "00000901.index", "DRAFT"] {
        fs::write(sandbox.path().join(name), "left by a crash").unwrap();
    }
    let _db = sandbox.open();
    assert!(contents(sandbox.path()).keys().eq(before.keys()));
}

#[test]
fn a_newer_format_is_told_from_damage_and_left_alone() {
    let sandbox = Sandbox::new(calm());
    sandbox.open().space("s").unwrap();
    let path = sandbox.path().join("MANIFEST");
    let mut manifest = fs::read(&path).unwrap();
    manifest[8..12].copy_from_slice(&99u32.to_le_bytes());
    fs::write(&path, &manifest).unwrap();
    assert_fails_saying(sandbox.try_open(), Corrupt, "MANIFEST");

    let (body, check) = manifest.split_last_chunk_mut().unwrap();
    *check = (twox_hash::XxHash3_64::oneshot(body) as u32).to_le_bytes();
    fs::write(&path, &manifest).unwrap();
    let before = contents(sandbox.path());
    assert_fails_saying(sandbox.try_open(), Unsupported, "format version 99");
    assert_eq!(contents(sandbox.path()), before);
}

#[test]
fn a_writer_is_alone_by_any_path() {
    let (sandbox, elsewhere) = (Sandbox::new(calm()), TempDir::new().unwrap());
    let link = elsewhere.path().join("link");
    std::os::unix::fs::symlink(sandbox.path(), &link).unwrap();
    let db = sandbox.open();
    for path in [sandbox.path(), &link, &sandbox.path().join(".")] {
        assert_fails(Db::open(path, Options::new()), Locked);
    }
    db.close().unwrap();
    Db::open(link, Options::new()).unwrap();
}

#[test]
fn a_read_only_open_replays_refuses_writes_and_changes_no_byte() {
    let source = Sandbox::new(calm());
    let (space, mut expected) = (source.open().space("s").unwrap(), Expected::default());
    (0..100).for_each(|n| expected.put(&space, key(n), noise(n, 300)));
    space.db().checkpoint().unwrap();
    (50..150).for_each(|n| expected.put(&space, key(n), noise(n, 20)));
    let sandbox = source.crash_image();
    fs::write(sandbox.path().join("00000900.index"), "left by a crash").unwrap();
    let before = contents(sandbox.path());

    let db = sandbox.open_read_only();
    let (space, mut batch) = (db.space("s").unwrap(), Batch::new());
    assert_eq!(Reading::of(&db).get("replayed_commits"), 100);
    batch.put(&space, "k", "v").unwrap();
    let results = [
        space.put("k", "v"),
        space.delete(key(0)),
        space.clear(),
        db.commit(&batch).map(drop),
        db.space("new").map(drop),
        db.drop_space("s"),
        db.checkpoint(),
        db.settle(),
    ];
    results.into_iter().for_each(|result| drop(assert_fails(result, ReadOnly)));
    expected.check(&space);
    db.close().unwrap();
    assert_eq!(sandbox.disk.total(), 0);
    assert_eq!(contents(sandbox.path()), before);
}

#[test]
fn thousands_of_spaces_are_kept_apart_and_remembered() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let names: Vec<_> = (0..4096).map(|n| format!("space {n:04}")).collect();
    let mut batch = Batch::new();
    names.iter().for_each(|name| batch.put(&db.space(name).unwrap(), "name", name).unwrap());
    db.commit(&batch).unwrap();
    let image = sandbox.crash_image();
    db.close().unwrap();
    for db in [sandbox.open(), image.open()] {
        assert_eq!(db.space_names().unwrap(), names);
        for name in &names {
            assert_eq!(db.space(name).unwrap().get("name").unwrap().unwrap(), name.as_bytes());
        }
    }
}
