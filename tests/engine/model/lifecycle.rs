//! Operations that must change nothing that a reader sees.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use neap::{Db, ErrorKind, SpaceOptions};

use super::run::Run;
use super::state::custom_merge;
use crate::fixture::{Reading, assert_fails};

impl Run {
    pub fn checkpoint(&mut self) {
        self.db.checkpoint().unwrap();
    }

    pub fn settle(&mut self) {
        self.db.settle().unwrap();
    }

    pub fn sync(&mut self) {
        self.db.sync().unwrap();
    }

    /// Lets a database with a short tick fall idle.
    pub fn pause(&mut self) {
        thread::sleep(Duration::from_millis(self.draw.rng.u64(2..15)));
    }

    pub fn reopen(&mut self) {
        self.close();
        self.open();
        assert_eq!(Reading::of(&self.db).get("replayed_commits"), 0);
    }

    /// Goes on from what a kill would have left, which holds every write that has returned.
    pub fn crash(&mut self) {
        let image = self.sandbox.crash_image();
        self.close();
        self.sandbox = image;
        self.open();
    }

    /// Only pinned values outlive this.
    fn close(&mut self) {
        self.note_coverage();
        self.db.close().unwrap();
        for (view, _) in self.views.drain(..) {
            assert_fails(view.get(""), ErrorKind::Closed);
        }
        for mut cursor in self.cursors.drain(..) {
            assert_fails(cursor.iter.next(), ErrorKind::Closed);
        }
    }

    fn open(&mut self) {
        self.sandbox.options =
            self.clock.drive(self.draw.options()).disk(Arc::new(self.sandbox.disk.clone()));
        if self.draw.one_in(3) {
            self.attach(self.sandbox.open_read_only());
            self.close();
        }
        self.attach(self.sandbox.open());
        for (space, _) in self.spaces.values() {
            space.set_merge_operator(custom_merge).unwrap();
        }
        self.follower.iter_mut().for_each(|follower| follower.resume(&self.db));
    }

    fn attach(&mut self, db: Db) {
        for (name, (space, _)) in &mut self.spaces {
            *space = db.space_with(name, SpaceOptions::new().create(false)).unwrap();
        }
        self.db = db;
        self.check_everything();
    }
}
