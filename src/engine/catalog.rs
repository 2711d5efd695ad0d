//! Creating, finding and dropping spaces. Each change is a commit of its own, always synced.

use super::{Engine, Target};
use crate::id::SpaceId;
use crate::log::{Commit, Op};
use crate::{Durability, Error, ErrorKind, Result, limits};

impl Engine {
    /// The space called `name`, made now if it is missing and `create` is set.
    pub fn open_space(&self, name: &str, create: bool) -> Result<SpaceId> {
        limits::check_space_name(name)?;
        let _catalog = self.lock_catalog()?;
        let (found, count) =
            self.with_version(|version| Ok((version.space_named(name), version.spaces.len())))?;
        if let Some(id) = found {
            return Ok(id);
        }
        if !create {
            return Err(no_such_space(name));
        }
        self.check_writable()?;
        limits::check("the number of spaces", count + 1, limits::MAX_SPACES)?;
        let id = self.with_writer(|writer| Ok(writer.head.next_space))?;
        limits::check("the number of spaces ever created", id.0 as usize, u32::MAX as usize - 1)?;
        self.commit_alone(id, Op::CreateSpace { name }, None)?;
        Ok(id)
    }

    pub fn drop_space(&self, name: &str) -> Result<()> {
        limits::check_space_name(name)?;
        self.check_writable()?;
        let _catalog = self.lock_catalog()?;
        let id = self
            .with_version(|version| version.space_named(name).ok_or_else(|| no_such_space(name)))?;
        self.commit_alone(id, Op::DropSpace, Some(Target { id, name }))?;
        // If the database has been closed meanwhile, there are no readers left to tell.
        let _ = self.with_writer(|writer| {
            writer.head.retract_dropped();
            Ok(())
        });
        Ok(())
    }

    /// The names of the spaces, in order.
    pub fn space_names(&self) -> Result<Vec<String>> {
        let _catalog = self.lock_catalog()?;
        self.with_version(|version| {
            let mut names: Vec<_> =
                version.spaces.values().map(|space| space.name.to_string()).collect();
            names.sort_unstable();
            Ok(names)
        })
    }

    /// A callback does without the lock: it cannot write, and the holder may be waiting for it.
    fn lock_catalog(&self) -> Result<Option<parking_lot::MutexGuard<'_, ()>>> {
        self.check_open()?;
        Ok((!crate::event::in_callback()).then(|| self.catalog.lock()))
    }

    fn commit_alone(&self, space: SpaceId, op: Op<'_>, target: Option<Target<'_>>) -> Result<()> {
        let mut table = Vec::new();
        op.encode(space, &mut table);
        let commit = Commit::new((&table, 1), &[], &[], &[]);
        self.commit(&commit, target.into_iter(), Durability::Synced, self.metrics.tally()).map(drop)
    }
}

fn no_such_space(name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no space called {name:?}"))
}
