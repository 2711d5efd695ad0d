//! Creating, finding, changing and dropping spaces. Each change is a commit of its own, always synced.

use std::sync::Arc;

use parking_lot::MutexGuard;

use super::Engine;
use crate::id::SpaceId;
use crate::log::{Draft, Op};
use crate::replication::Role;
use crate::space::{Settings, SpaceInfo};
use crate::{Durability, Error, ErrorKind, Result, SpaceOptions, limits};

impl Engine {
    /// The space called `name`, made or changed first if `options` ask for that.
    pub fn open_space(&self, name: &str, options: &SpaceOptions) -> Result<Arc<SpaceInfo>> {
        limits::check_name(name)?;
        match self.find_space(name)? {
            Some(info) if !options.has_settings() => return Ok(info),
            None if !options.create => return Err(no_such_space(name)),
            _ => {}
        }
        let _catalog = self.lock_catalog()?;
        if self.role() == Role::Primary {
            self.await_unreported()?;
        }
        let found = self.find_space(name)?;
        let settings = options
            .applied_to(found.as_ref().map_or(Settings::default(), |info| info.settings()))?;
        let id = match found {
            Some(info) if info.settings() == settings => return Ok(info),
            Some(info) => info.id,
            None if options.create => self.new_space_id()?,
            None => return Err(no_such_space(name)),
        };
        self.commit_alone(id, Op::DefineSpace(name, settings), &[])?;
        self.jobs.filter.wake();
        self.find_space(name)?.ok_or_else(|| no_such_space(name))
    }

    fn find_space(&self, name: &str) -> Result<Option<Arc<SpaceInfo>>> {
        self.with_version(|version| Ok(version.space_named(name).cloned()))
    }

    fn new_space_id(&self) -> Result<SpaceId> {
        self.last_visible()?;
        let count = self.with_version(|version| Ok(version.user_spaces().count()))?;
        limits::check("the number of spaces", count + 1, limits::MAX_SPACES)?;
        let id = self.with_writer(|writer| Ok(writer.head.next_space))?;
        limits::check("the number of spaces ever created", id.0 as usize, u32::MAX as usize - 1)?;
        Ok(id)
    }

    pub fn drop_space(&self, name: &str) -> Result<()> {
        limits::check_name(name)?;
        self.check_writable()?;
        let catalog = self.lock_catalog()?;
        self.last_visible()?;
        let info = self.find_space(name)?.ok_or_else(|| no_such_space(name))?;
        self.commit_alone(info.id, Op::DropSpace, &[])?;
        // If the database has been closed meanwhile, there are no readers left to tell.
        let _ = self.with_writer(|writer| Ok(writer.head.retract_dropped()));
        drop(catalog);
        info.forget_callbacks();
        Ok(())
    }

    /// The names of the spaces, in order.
    pub fn space_names(&self) -> Result<Vec<String>> {
        self.with_version(|version| {
            let (spaces, horizon) = (version.user_spaces().map(|it| &it.info), version.horizon());
            let spaces = spaces.filter(|space| version.shows_space(space, horizon));
            let mut names: Vec<_> = spaces.map(|space| space.name.to_string()).collect();
            names.sort_unstable();
            Ok(names)
        })
    }

    /// A callback does without the lock: it cannot write, and the holder may be waiting for it.
    pub(super) fn lock_catalog(&self) -> Result<Option<MutexGuard<'_, ()>>> {
        self.check_open()?;
        Ok((!crate::event::in_callback()).then(|| self.catalog.lock()))
    }

    /// Commits one operation on a space that the catalog's lock keeps from being dropped.
    pub(super) fn commit_alone(&self, space: SpaceId, op: Op<'_>, value: &[u8]) -> Result<()> {
        let mut draft = Draft::default();
        draft.push(space, op, value);
        self.commit(&draft.to_commit(), [], Durability::Synced).map(drop)
    }
}

fn no_such_space(name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no space called {name:?}"))
}
