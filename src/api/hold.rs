//! A handle on a database that counts as one of its open snapshots or iterators.

use std::ops::Deref;

use super::Db;
use crate::metrics::Holder;

pub(super) struct Hold(Db, Holder);

impl Hold {
    #[inline]
    pub fn new(db: &Db, holder: Holder) -> Self {
        db.engine().metrics.counters.tally().holds(holder, 1);
        Self(db.hold(), holder)
    }
}

impl Drop for Hold {
    #[inline]
    fn drop(&mut self) {
        self.0.engine().metrics.counters.tally().holds(self.1, -1);
    }
}

impl Deref for Hold {
    type Target = Db;

    #[inline]
    fn deref(&self) -> &Db {
        &self.0
    }
}
