//! One moment of a database, held for reading.

use std::fmt;
use std::sync::Arc;

use super::{Db, Space, View};
use crate::metrics::{Holder, Token};
use crate::version::{Moment, SharedVersion};
use crate::{Error, ErrorKind, Result};

/// The database as it was at one moment, across all its spaces. A key that had not expired then
/// is still there for it.
///
/// It is cheap to take. While it or one of its views lives, the memory and files of that moment
/// are not given back.
#[derive(Clone)]
pub struct Snapshot(pub(super) Arc<Held>);

pub(super) struct Held {
    pub version: SharedVersion,
    pub moment: Moment,
    db: Db,
    _token: Token,
}

impl Snapshot {
    pub(super) fn new(db: &Db) -> Result<Self> {
        let version = db.engine().with_version(|version| Ok(version.hold()))?;
        Ok(Self(
            Held {
                db: db.hold(),
                _token: db.count_reader(Holder::Snapshot),
                moment: version.moment(),
                version,
            }
            .into(),
        ))
    }

    /// The sequence number of the last commit that it sees.
    pub fn sequence(&self) -> u64 {
        self.0.moment.horizon
    }

    /// `space` as it was at that moment, or [`NotFound`](ErrorKind::NotFound) if it did not exist.
    pub fn view(&self, space: &Space) -> Result<View> {
        self.0.db.engine().check_open()?;
        self.0.db.check_owns(&space.db, "the space")?;
        if !self.0.version.spaces.contains_key(&space.id) {
            let message = format!("the snapshot has no space called {:?}", space.name());
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        Ok(View { snapshot: Some(self.clone()), ..space.hold().0 })
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("db", &self.0.db)
            .field("sequence", &self.sequence())
            .finish()
    }
}
