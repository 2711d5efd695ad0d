//! The tables that are served. All are kept open, so that their rows expire.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use neap::table::{Definition, Table};
use neap::{Db, ErrorKind, Result};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use crate::{amqp, statistics};

/// A table's writers wait here while it is redefined, where they hold no thread that others need.
type Gate = Arc<tokio::sync::RwLock<()>>;

pub struct Tables {
    db: Db,
    has_amqp: bool,
    open: RwLock<BTreeMap<String, (Table, Gate)>>,
    /// Keeps `open` in step with the database.
    changing: Mutex<()>,
    /// The database's last unreported commit when `open` was last compared with it.
    refreshed_at: AtomicU64,
    /// Has a permit once a table has been defined.
    pub defined: Notify,
}

impl Tables {
    pub fn new(db: Db, has_amqp: bool) -> Self {
        let (open, changing, refreshed_at, defined) = Default::default();
        Self { db, has_amqp, open, changing, refreshed_at, defined }
    }

    pub fn get(&self, name: &str) -> Option<Table> {
        self.open.read().get(name).map(|(table, _)| table.clone())
    }

    pub fn gate(&self, name: &str) -> Gate {
        self.open.read().get(name).map(|(_, gate)| gate.clone()).unwrap_or_default()
    }

    pub fn all(&self) -> Vec<Table> {
        self.open.read().values().map(|(table, _)| table.clone()).collect()
    }

    /// Whether a primary may have made or dropped the table `name`, or with none any table.
    pub fn may_be_stale(&self, name: Option<&str>) -> bool {
        self.db.last_unreported() != self.refreshed_at.load(Relaxed)
            && name.and_then(|name| self.get(name)).is_none_or(|table| is_dropped(&table))
    }

    /// Follows those changes. It writes nothing.
    pub fn refresh(&self) -> Result<()> {
        let unreported = self.db.last_unreported();
        for name in self.db.table_names()? {
            match self.db.existing_table(&name) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                table => self.insert(table?),
            }
        }
        self.open.write().retain(|_, (table, _)| !is_dropped(table));
        self.refreshed_at.store(unreported, Relaxed);
        Ok(())
    }

    fn insert(&self, table: Table) {
        let mut open = self.open.write();
        if open.get(table.name()).is_none_or(|(known, _)| is_dropped(known)) {
            open.insert(table.name().into(), (table, Gate::default()));
        }
    }

    pub fn open_the_rest(&self) -> Result<()> {
        let names = self.db.table_names()?;
        names.iter().try_for_each(|name| self.admit(self.db.existing_table(name)?))
    }

    pub fn define(&self, name: &str, definition: &Definition) -> Result<Table> {
        let _changing = self.changing.lock();
        let table = self.db.table(name, definition)?;
        self.admit(table.clone()).map(|()| table)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let _changing = self.changing.lock();
        let outcome = self.db.drop_table(name);
        // A failure may come after the table has gone.
        let gone = self.get(name).filter(is_dropped);
        gone.inspect(|_| _ = self.open.write().remove(name));
        outcome
    }

    /// The names of those that keep their expiries for AMQP.
    pub fn held_for_amqp(&self) -> impl Iterator<Item = String> {
        let is_held = |table: &Table| {
            table.subscribers().is_ok_and(|all| all.iter().any(|it| it.0 == amqp::SUBSCRIBER))
        };
        self.all().into_iter().filter(is_held).map(|table| table.name().into())
    }

    fn admit(&self, table: Table) -> Result<()> {
        self.insert(table.clone());
        if self.db.is_read_only() {
            return Ok(());
        }
        // Here and not where they are published, since the broker may be down for long.
        if self.has_amqp && amqp::publishes(&table)? {
            table.subscribe(amqp::SUBSCRIBER)?;
            self.defined.notify_one();
        }
        if self.get(statistics::SYSTEM_TABLE).is_none_or(|table| is_dropped(&table)) {
            let definition = statistics::system_definition();
            self.admit(self.db.table(statistics::SYSTEM_TABLE, &definition)?)?;
        }
        Ok(())
    }
}

fn is_dropped(table: &Table) -> bool {
    table.definition().is_err_and(|error| error.kind() == ErrorKind::SpaceDropped)
}

/// An expiry as its receivers get it.
pub fn event_json(table: &Table, id: u64, document: &str) -> String {
    let name = serde_json::Value::from(table.name());
    format!(r#"{{"id":{id},"table":{name},"document":{document}}}"#)
}
