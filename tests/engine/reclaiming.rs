//! Reclaiming loses nothing and revives nothing, whatever happens meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;
use std::{fs, thread};

use neap::ErrorKind::Corrupt;
use neap::{Level, ReadMode, Space};

use crate::fixture::{
    Call, Expected, Heard, Kind, Reading, Sandbox, assert_fails_saying, await_exact_usage, busy,
    calm, damage, during, files, key, never_idle, noise, on_demand, stored_bytes, wait_until,
};

/// Leaves a quarter of each segment dead: too little for the background, but `reclaim` moves the rest.
fn fill_with_holes(space: &Space, count: usize) -> Expected {
    let mut expected = Expected::default();
    (0..count).for_each(|n| expected.put(space, key(n), noise(n, 1000)));
    (0..count).step_by(4).for_each(|n| expected.delete(space, key(n)));
    expected
}

#[test]
fn writes_that_land_during_a_move_outrank_it() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    let mut expected = fill_with_holes(&space, 200);
    let image = thread::scope(|scope| {
        let hold = sandbox.disk.hold(Call::Sync, Kind::Values);
        scope.spawn(|| db.reclaim().unwrap());
        hold.await_catch();
        (0..200).step_by(3).for_each(|n| expected.delete(&space, key(n)));
        (1..200).step_by(3).for_each(|n| expected.put(&space, key(n), noise(1000 + n, 300)));
        space.delete_range(key(10)..key(20)).unwrap();
        (10..20).for_each(|n| expected.forget(key(n)));
        sandbox.crash_image()
    });
    image.check_across_reopening(image.open(), "s", &expected);
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn nothing_that_is_deleted_during_constant_reclaiming_returns() {
    let (sandbox, db, space) = Sandbox::with_space(busy());
    let mut expected = fill_with_holes(&space, 600);
    let mut order: Vec<_> = (0..600).collect();
    fastrand::shuffle(&mut order);
    during(
        || db.reclaim().unwrap(),
        || {
            for some in order[..500].chunks(20) {
                let moved = Reading::of(&db).written("moved");
                some.iter().for_each(|&n| expected.delete(&space, key(n)));
                wait_until("values are moved", || Reading::of(&db).written("moved") > moved);
                expected.check(&space);
            }
        },
    );
    sandbox.check_across_reopening(db, "s", &expected);
}

/// Which of a folder's changes a power cut could take back. The log has been synced.
struct Unsynced {
    /// The manifest as it was at the last sync of the directory.
    durable_manifest: Vec<u8>,
    names: BTreeSet<String>,
    contents: BTreeSet<String>,
}

impl Unsynced {
    /// What is left if all of that is lost, but for removals and perhaps the manifest's renaming.
    fn image(&self, files: &BTreeMap<String, Vec<u8>>, keeps_rename: bool) -> Sandbox {
        let image = Sandbox::new(on_demand());
        for (name, bytes) in files.iter().filter(|(name, _)| !self.names.contains(*name)) {
            let bytes = match name {
                _ if name == "MANIFEST" && !keeps_rename => &self.durable_manifest[..],
                _ if self.contents.contains(name) => &[],
                _ => bytes,
            };
            fs::write(image.path().join(name), bytes).unwrap();
        }
        image
    }

    fn note(&mut self, call: Call, name: &str, manifest: &[u8]) {
        match call {
            Call::Sync if name.is_empty() => {
                self.names.clear();
                self.durable_manifest = manifest.into();
            }
            Call::Sync => drop(self.contents.remove(name)),
            Call::Create => {
                self.names.insert(name.into());
                self.contents.insert(name.into());
            }
            Call::Write if !name.ends_with(".log") => drop(self.contents.insert(name.into())),
            Call::Rename => assert!(!self.contents.contains("DRAFT")),
            _ => {}
        }
    }
}

#[test]
fn power_may_be_cut_at_every_step_of_reclaiming() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    let mut expected = fill_with_holes(&space, 80);
    db.checkpoint().unwrap();
    (0..80).step_by(7).for_each(|n| expected.put(&space, key(n), noise(n, 20)));
    db.sync().unwrap();

    let (folder, (images, taken)) = (sandbox.path().to_owned(), mpsc::channel());
    let durable_manifest = fs::read(folder.join("MANIFEST")).unwrap();
    let mut unsynced = Unsynced { durable_manifest, names: [].into(), contents: [].into() };
    let observer = move |call, name: &str| {
        let entries = fs::read_dir(&folder).unwrap().map(Result::unwrap);
        let files: BTreeMap<_, _> = entries
            .map(|entry| {
                (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
            })
            .collect();
        images.send(unsynced.image(&files, false)).unwrap();
        if files["MANIFEST"] != unsynced.durable_manifest {
            images.send(unsynced.image(&files, true)).unwrap();
        }
        unsynced.note(call, name, &files["MANIFEST"]);
    };
    sandbox.disk.observing(observer, || db.reclaim().unwrap());

    assert!(Reading::of(&db).written("moved") > 0);
    for kind in [Kind::Log, Kind::Index] {
        assert!(sandbox.disk.count(Call::Remove, kind) > 0, "{kind:?}");
    }
    for image in taken {
        let recovered = image.open();
        recovered.reclaim().unwrap();
        expected.check(&recovered.space("s").unwrap());
        await_exact_usage(&recovered, image.path());
    }
}

#[test]
fn no_file_is_taken_from_under_a_reader() {
    for read_mode in [ReadMode::Mapped, ReadMode::Pread] {
        let (sandbox, db, space) = Sandbox::with_space(busy().read_mode(read_mode));
        let value = |n| noise(n, 500);
        let entries = || (0..300).map(|n| (key(n), value(n)));
        let mut expected = Expected::default();
        entries().for_each(|(key, value)| expected.put(&space, key, value));
        let rewrite_some = || {
            for n in std::iter::repeat_with(|| fastrand::usize(..300)).take(30) {
                space.put(key(n), value(n)).unwrap();
            }
            db.reclaim().unwrap();
        };
        let removals = || sandbox.disk.count(Call::Remove, Kind::Values);
        during(rewrite_some, || {
            wait_until("moved values have been moved again", || {
                let (iter, pinned) = (space.iter(..).unwrap(), space.get_pinned(key(7)).unwrap());
                expected.check(&space);
                Expected::check_walk(iter, entries());
                assert_eq!(*pinned.unwrap(), value(7));
                removals() > 150
            });
        });
        sandbox.check_across_reopening(db, "s", &expected);
    }
}

#[test]
fn an_idle_space_does_not_hold_back_the_replay_start() {
    let (sandbox, db, space) = Sandbox::with_space(never_idle());
    db.space("idle").unwrap().put("k", "v").unwrap();
    for commits in [2000, 20_000] {
        (0..commits).for_each(|n| space.put(key(n % 100), noise(n, 1000)).unwrap());
        let image = sandbox.crash_image();
        let recovered = image.open();
        // A generation is 128 KiB of log, and one may fill while another waits.
        assert!(Reading::of(&recovered).get("replayed_commits") <= 2 * 130);
        assert_eq!(recovered.space("idle").unwrap().get("k").unwrap().unwrap(), b"v");
    }
}

#[test]
fn a_damaged_value_keeps_its_segment_while_the_rest_is_reclaimed() {
    let heard = Heard::default();
    let (sandbox, db, space) = Sandbox::with_space(heard.listening(on_demand()));
    let mut expected = fill_with_holes(&space, 400);
    db.close().unwrap();
    let (name, before) = (damage(&sandbox, "log", &noise(201, 1000)), stored_bytes(sandbox.path()));

    let db = sandbox.open();
    let space = db.space("s").unwrap();
    db.reclaim().unwrap();
    assert!(heard.has(Level::Error, &name));
    wait_until("one segment is left", || files(sandbox.path(), "log").len() == 1);
    assert!(stored_bytes(sandbox.path()) < before / 10 * 8);
    assert_fails_saying(space.get(key(201)), Corrupt, &name);
    let moved = Reading::of(&db).written("moved");
    db.reclaim().unwrap();
    assert_eq!(Reading::of(&db).written("moved"), moved);

    expected.put(&space, key(201), "made good");
    expected.check(&space);
    db.close().unwrap();
    let db = sandbox.open();
    db.reclaim().unwrap();
    await_exact_usage(&db, sandbox.path());
    assert!(!sandbox.path().join(name).exists());
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn a_range_delete_over_a_damaged_index_block_holds_and_stops_nothing() {
    let heard = Heard::default();
    let (sandbox, db, space) = Sandbox::with_space(heard.listening(calm()));
    let mut expected = Expected::default();
    (0..3000).for_each(|n| expected.put(&space, key(n), noise(n, 20)));
    db.settle().unwrap();
    db.close().unwrap();
    let name = damage(&sandbox, "index", &noise(300, 20));

    let db = sandbox.open();
    let space = db.space("s").unwrap();
    assert_fails_saying(space.get(key(300)), Corrupt, &name);
    space.delete_range(key(270)..key(330)).unwrap();
    (270..330).for_each(|n| expected.forget(key(n)));
    expected.put(&space, key(301), "after the delete");
    db.checkpoint().unwrap();
    assert!(heard.has(Level::Error, &name));
    expected.put(&space, key(302), "after the checkpoint");
    sandbox.check_across_reopening(db, "s", &expected);

    let db = sandbox.open();
    db.reclaim().unwrap();
    await_exact_usage(&db, sandbox.path());
    assert!(!sandbox.path().join(name).exists());
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn a_range_delete_beside_a_damaged_index_block_stays_deleted() {
    let (sandbox, db, space) = Sandbox::with_space(calm());
    (0..3000).for_each(|n| space.put(key(n), noise(n, 20)).unwrap());
    db.settle().unwrap();
    db.close().unwrap();
    let name = damage(&sandbox, "index", &noise(300, 20));
    sandbox.open().space("s").unwrap().delete_range(key(1000)..key(2500)).unwrap();

    for round in 0..2 {
        let space = sandbox.open().space("s").unwrap();
        space.put(key(2999), noise(2999, 20)).unwrap();
        space.db().reclaim().unwrap();
        assert_fails_saying(space.get(key(300)), Corrupt, &name);
        assert!((1000..2500).all(|n| !space.contains(key(n)).unwrap()), "in round {round}");
        let entries = || (900..1000).chain(2500..3000).map(|n| (key(n), noise(n, 20)));
        Expected::check_walk(space.iter(key(900)..).unwrap(), entries());
        Expected::check_walk(space.iter(key(900)..).unwrap().reverse(), entries().rev());
    }
}

/// The reserve must cover the largest file, so one large file would double its cost.
#[test]
fn index_files_stay_small_however_much_one_step_writes() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    let mut expected = Expected::default();
    (0..20_000).for_each(|n| expected.put(&space, key(n), noise(n, 64)));
    db.close().unwrap();
    let sizes =
        files(sandbox.path(), "index").into_iter().map(|path| path.metadata().unwrap().len());
    let (largest, total) = (sizes.clone().max().unwrap(), sizes.sum::<u64>());
    assert!(largest <= total / 32, "a file has {largest} of {total} bytes");
    sandbox.check_across_reopening(sandbox.open(), "s", &expected);
}
