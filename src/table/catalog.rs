//! Opening, creating and dropping tables.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::definition::check_name;
use super::layout::{self, DEFINITION, FIRST_EVENT, LAST_EVENT, LAST_TRIMMED, Layout};
use super::store::{self, Store, check_writable};
use super::sweeper::{Alarm, Sweeper};
use super::{Definition, SPACE_PREFIX, Table};
use crate::replication::Role;
use crate::{Batch, Db, Durability, Error, ErrorKind, Layer, Result};

/// The tables of one database that have been opened. It lives while any of them has a handle.
pub struct Catalog {
    pub db: Db,
    pub alarm: Arc<Alarm>,
    stores: Mutex<BTreeMap<String, Arc<Store>>>,
    /// Its lock is held while a table is opened, created or dropped.
    sweeper: Mutex<Weak<Sweeper>>,
}

impl Db {
    /// The table called `name`, which is created if it is missing and otherwise changed to fit
    /// `definition`. Either is synced, whatever the durability.
    ///
    /// Fields and sub-indices may be added and removed. That reads every row, and the table's
    /// writers wait meanwhile. Unless the table is empty, any other change to its keys, types or
    /// indices is refused with the difference named, as is one that a stored row does not satisfy.
    pub fn table(&self, name: &str, definition: &Definition) -> Result<Table> {
        definition.check()?;
        let table = Catalog::of(self)?.open(name, Some(definition))?;
        table.store.redefine(definition).map(|()| table)
    }

    /// The table called `name` as it is stored, or [`NotFound`](ErrorKind::NotFound).
    pub fn existing_table(&self, name: &str) -> Result<Table> {
        Catalog::of(self)?.open(name, None)
    }

    /// The names of all tables, in order.
    pub fn table_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for space in self.space_names()? {
            if let Some(name) = space.strip_prefix(SPACE_PREFIX).filter(|it| !it.contains('/'))
                && layout::stored_definition(self, name)?.is_some()
            {
                names.push(name.into());
            }
        }
        Ok(names)
    }

    /// Removes a table with its rows, events and subscribers, in a synced commit. Its handles then
    /// give [`SpaceDropped`](ErrorKind::SpaceDropped), even if the name is used again.
    pub fn drop_table(&self, name: &str) -> Result<()> {
        check_name("a table", name)?;
        check_writable(self)?;
        Catalog::of(self)?.remove(name)
    }
}

impl Catalog {
    fn of(db: &Db) -> Result<Arc<Self>> {
        let (alarm, stores, sweeper) = Default::default();
        db.layer(|| Self { db: db.clone(), alarm, stores, sweeper })
    }

    pub fn open_stores(&self) -> Vec<Arc<Store>> {
        self.stores.lock().values().cloned().collect()
    }

    fn open(self: &Arc<Self>, name: &str, or_create: Option<&Definition>) -> Result<Table> {
        check_name("a table", name)?;
        if crate::in_callback() {
            return Err(Error::invalid("a callback may read a table, but not open one"));
        }
        let mut running = self.sweeper.lock();
        let known = self.stores.lock().get(name).cloned();
        let known = match known.as_ref().map(|store| store.layout()) {
            // A primary has dropped it, and may have made another.
            Some(Err(error)) if error.kind() == ErrorKind::SpaceDropped => {
                self.stores.lock().remove(name).and(None)
            }
            _ => known,
        };
        let store = known.map_or_else(|| self.load(name, or_create), Ok)?;
        let start = || Sweeper::start(self.clone()).map(Arc::new);
        let sweeper = running.upgrade().map_or_else(start, Ok)?;
        *running = Arc::downgrade(&sweeper);
        Ok(Table { store, _sweeper: sweeper })
    }

    fn load(&self, name: &str, or_create: Option<&Definition>) -> Result<Arc<Store>> {
        if or_create.is_some() && layout::stored_definition(&self.db, name)?.is_none() {
            check_writable(&self.db)?;
        }
        let layout = match (layout::stored_definition(&self.db, name)?, or_create) {
            (Some(stored), _) => Layout::open(&self.db, name, stored)?,
            (None, Some(definition)) => self.create(name, definition)?,
            (None, None) => return Err(no_such_table(name)),
        };
        let store = Arc::new(Store::new(self.db.clone(), name, layout, self.alarm.clone()));
        store.drop_unused_indices();
        self.stores.lock().insert(name.into(), store.clone());
        self.alarm.ring_by(i64::MIN);
        Ok(store)
    }

    /// A crash before the commit leaves only empty spaces.
    fn create(&self, name: &str, definition: &Definition) -> Result<Layout> {
        let layout = Layout::open(&self.db, name, definition.clone())?;
        if layout.rows.iter(..)?.next()?.is_some() {
            let message = format!("the table {name:?} has rows, but has lost its definition");
            return Err(Error::new(ErrorKind::Corrupt, message));
        }
        // Ids start at the time in microseconds, so they lie past those of a table that was dropped.
        let start = store::now(&self.db)?.unsigned_abs().saturating_mul(1000);
        let mut batch = Batch::new();
        batch.put(&layout.own, DEFINITION, definition.to_string())?;
        for (key, id) in [(FIRST_EVENT, start + 1), (LAST_EVENT, start), (LAST_TRIMMED, start)] {
            batch.put(&layout.own, key, id.to_le_bytes())?;
        }
        self.db.commit_with(&batch, Durability::Synced).map(|_| layout)
    }

    /// One commit empties all its spaces, so a crash leaves the whole table or none of it.
    fn remove(&self, name: &str) -> Result<()> {
        let _alone = self.sweeper.lock();
        let store = self.stores.lock().get(name).cloned();
        let _writers = store.as_ref().map(|store| (store.writing.write(), store.outbox.lock()));
        check_writable(&self.db)?;
        let (mut spaces, own) =
            (layout::spaces_of(&self.db, name, "")?, layout::own_space_name(name));
        spaces.extend(self.db.space_names()?.into_iter().filter(|space| *space == own));
        if spaces.is_empty() {
            return Err(no_such_table(name));
        }
        let mut batch = Batch::new();
        for space in &spaces {
            batch.delete_range(&self.db.space(space)?, ..)?;
        }
        self.db.commit_with(&batch, Durability::Synced)?;
        if let Some(store) = self.stores.lock().remove(name) {
            store.layout.store(None);
            store.news.notify(usize::MAX);
        }
        spaces.iter().try_for_each(|space| self.db.drop_space(space))
    }
}

impl Layer for Catalog {
    fn on_close(&self) {
        self.alarm.wake();
        self.open_stores().iter().for_each(|store| _ = store.news.notify(usize::MAX));
    }

    fn on_change(&self) {
        for store in self.open_stores() {
            store.news.notify(usize::MAX);
            if self.db.role() == Role::Primary {
                store.bring_forward(&store.new_deadline, i64::MIN);
                store.bring_forward(&store.trim_at, i64::MIN);
                self.alarm.ring_by(i64::MIN);
            }
        }
    }
}

fn no_such_table(name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no table called {name:?}"))
}
