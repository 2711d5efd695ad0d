//! A run on one thread, which takes the background jobs' steps itself. Its seed decides everything.

use std::hash::{DefaultHasher, Hash};
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use neap::internals::JobKind;
use neap::{Batch, Compression, Db, Durability, ErrorKind, Linking, Result, SpaceOptions};

use super::contents::{Contents, batch_of};
use super::disk::{Fault, Image, SimulatedDisk};
use super::judge::{BACKUP, DATABASE, Judge};

const LIVES: usize = 6;
const MAX_STEPS: usize = 150;

pub struct Run {
    pub judge: Judge,
    disk: SimulatedDisk,
    /// The contents after each commit. A cut may leave any from `durable` on.
    history: Vec<Contents>,
    durable: usize,
    /// The first and last of those that the backup may hold, and whether one has been finished.
    backup: Option<(usize, usize, bool)>,
    /// Of every image.
    pub fingerprint: DefaultHasher,
}

/// What a call promises once it has succeeded.
#[derive(PartialEq)]
enum Promise {
    Nothing,
    Durable,
    BackedUp,
}

impl Run {
    pub fn play(seed: u64) -> Self {
        let mut run = Self::new(seed);
        for _ in 0..LIVES {
            run.plan_faults();
            let steps = run.judge.rng.usize(..MAX_STEPS);
            run.live(steps);
        }
        run
    }

    /// Has `fault` befall one call of a short life, which is otherwise always the same. Returns
    /// whether the life had that many calls.
    pub fn play_with(seed: u64, fault: (Fault, usize)) -> bool {
        let mut run = Self::new(seed);
        run.disk.world().fault = Some(fault);
        let first = run.disk.clone();
        run.live(40);
        let has_struck = first.world().fault.take().is_none();
        run.live(5);
        has_struck
    }

    fn new(seed: u64) -> Self {
        Self {
            judge: Judge::new(seed),
            disk: SimulatedDisk::new(Image::default(), seed),
            history: vec![Contents::default()],
            durable: 0,
            backup: None,
            fingerprint: DefaultHasher::new(),
        }
    }

    /// One process: it opens the database, works, and then closes, is killed or loses power.
    fn live(&mut self, steps: usize) {
        self.disk.world().start_process();
        let alarm = Arc::new(OnceLock::new());
        let heard = alarm.clone();
        let options = self.judge.options(&self.disk).stepped().on_event(move |event| {
            if event.message.contains("damaged") || event.message.contains("internal") {
                heard.get_or_init(|| event.message.to_owned());
            }
        });
        let opened = Db::open(DATABASE, options).and_then(|db| Ok((Contents::of(&db)?, db)));
        self.judge_cuts();
        if let Some((found, db)) = self.excuse(opened) {
            // Having been seen, it must stay.
            let found = self.judge.among(found, &self.history[self.durable..]);
            self.durable = self.history.len();
            self.history.push(found);
            let is_working = (0..steps).all(|_| self.step(&db));
            if self.judge.rng.u8(..3) == 0 {
                let closed = db.close().map(|()| Promise::Durable);
                assert!(is_working || closed.is_err() || self.is_dead(), "closing hid a failure");
                self.conclude(closed);
            }
            self.disk.world().kill();
        }
        assert_eq!(alarm.get(), None);

        let mut world = self.disk.world();
        let remains = world.remains.take().or_else(|| self.judge.rng.bool().then(|| world.cut()));
        drop(world);
        if let Some(image) = remains {
            self.judge.cuts += 1;
            self.disk = SimulatedDisk::new(image, self.judge.rng.u64(..));
        }
    }

    fn plan_faults(&mut self) {
        let (rng, mut world) = (&mut self.judge.rng, self.disk.world());
        let faults = [libc::EIO, libc::EIO, libc::ENOSPC, libc::EMFILE].map(Fault::Fail);
        let fault = faults.into_iter().chain([Fault::Kill, Fault::Cut]).nth(rng.usize(..8));
        let scale = rng.u8(3..10);
        world.fault = fault.map(|fault| (fault, rng.usize(..1 << scale)));
        let is_small = rng.u8(..4) == 0;
        world.capacity_bytes =
            if is_small { world.used_bytes() + rng.usize(..120_000) } else { usize::MAX };
        (world.reserves_space, world.cut_rate) = (rng.u8(..8) > 0, 0.08);
    }

    fn is_dead(&self) -> bool {
        self.disk.world().is_dead
    }

    /// Makes one call. Returns whether the database still takes writes.
    fn step(&mut self, db: &Db) -> bool {
        let commits = self.history.len();
        let outcome = self.call(db);
        let has_failed = outcome.is_err();
        self.conclude(outcome);
        let is_working = db.commit_with(&Batch::new(), Durability::Buffered).is_ok();
        if has_failed && is_working && !self.is_dead() {
            // A failure that stops nothing has changed nothing.
            self.history.truncate(commits);
            self.cut_now();
        }
        is_working && !self.is_dead()
    }

    fn call(&mut self, db: &Db) -> Result<Promise> {
        let (rng, mut contents) = (&mut self.judge.rng, self.history.last().unwrap().clone());
        let name = ["a", "b", "c"][rng.usize(..3)];
        let choice = if contents.0.is_empty() { 0 } else { rng.u8(..100) };
        match choice {
            0..2 if !contents.0.contains_key(name) => {
                contents.0.insert(name.into(), Default::default());
                self.history.push(contents);
                let compression = if rng.bool() { Compression::Lz4 } else { Compression::None };
                db.space_with(name, SpaceOptions::new().compression(compression))?;
            }
            0 if contents.0.remove(name).is_some() => {
                self.history.push(contents);
                db.drop_space(name)?;
            }
            2..4 => db.sync()?,
            4 => db.checkpoint()?,
            5 if rng.bool() => db.settle()?,
            5 => db.reclaim()?,
            6 => return self.back_up(db),
            7..9 => return follow(db),
            9..12 => {
                self.judge.clock.advance(rng.u64(..1000));
                return Ok(Promise::Nothing);
            }
            12..36 => {
                let job =
                    [JobKind::Log, JobKind::Index, JobKind::Index, JobKind::Expiry][rng.usize(..4)];
                (0..rng.u8(1..4)).for_each(|_| db.step(job));
                let has_ticked = job == JobKind::Log && self.judge.sizes.tick_ms == 0;
                let has_synced = has_ticked && !self.disk.world().has_failed;
                return Ok(if has_synced { Promise::Durable } else { Promise::Nothing });
            }
            _ => {
                let changes = contents.draw_changes(self.judge.clock.now(), rng);
                self.history.push(contents.after(&changes));
                let is_synced = rng.u8(..6) == 0;
                let durability = if is_synced { Durability::Synced } else { Durability::Buffered };
                db.commit_with(&batch_of(db, &changes)?, durability)?;
                return Ok(if is_synced { Promise::Durable } else { Promise::Nothing });
            }
        }
        Ok(Promise::Durable)
    }

    fn back_up(&mut self, db: &Db) -> Result<Promise> {
        let last = self.history.len() - 1;
        self.backup.get_or_insert((last, last, false)).1 = last;
        let linking = if self.judge.rng.bool() { Linking::Never } else { Linking::WherePossible };
        db.backup_with(BACKUP, linking, |_| ControlFlow::Continue(()))?;
        Ok(Promise::BackedUp)
    }

    /// Judges the cuts that came during a call, and then holds the call to its promise.
    fn conclude(&mut self, outcome: Result<Promise>) {
        self.judge_cuts();
        let promise = self.excuse(outcome).filter(|_| !self.is_dead()).unwrap_or(Promise::Nothing);
        let last = self.history.len() - 1;
        if promise == Promise::BackedUp {
            self.backup = Some((last, last, true));
        }
        if promise != Promise::Nothing {
            self.durable = last;
        }
        if self.judge.rng.u8(..if promise == Promise::Nothing { 8 } else { 2 }) == 0 {
            self.cut_now();
        }
    }

    /// A call may fail only because the disk did, and must say so.
    fn excuse<T>(&self, outcome: Result<T>) -> Option<T> {
        let check = |error: &neap::Error| {
            let is_of_disk = matches!(error.kind(), ErrorKind::Io | ErrorKind::NoSpace);
            assert!(is_of_disk && self.disk.world().has_failed, "{error:?}");
        };
        outcome.inspect_err(check).ok()
    }

    fn cut_now(&mut self) {
        let mut world = self.disk.world();
        let image = world.cut();
        world.cuts.push((image, 0));
        drop(world);
        self.judge_cuts();
    }

    fn judge_cuts(&mut self) {
        let cuts = std::mem::take(&mut self.disk.world().cuts);
        for (mut image, _) in cuts {
            image.hash(&mut self.fingerprint);
            if let Some((first, last, is_finished)) = self.backup
                && (last + 1 == self.history.len() || self.judge.rng.u8(..16) == 0)
            {
                self.judge.judge_backup(image.clone(), &self.history[first..=last], !is_finished);
            }
            image.0.retain(|path, _| path.as_os_str() == DATABASE);
            self.judge.judge(image, &self.history[self.durable..]);
        }
    }
}

/// What a feed has shown, no cut can take back.
fn follow(db: &Db) -> Result<Promise> {
    let mut feed = db.changes_after(db.snapshot()?.sequence() - 1)?;
    match feed.read(Duration::ZERO, |_| true) {
        Ok(0) => Ok(Promise::Nothing),
        Err(error) if error.kind() == ErrorKind::FellBehind => Ok(Promise::Nothing),
        shown => shown.map(|_| Promise::Durable),
    }
}
