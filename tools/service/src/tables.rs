//! The tables that are served. All are kept open, so that their rows expire.

use std::collections::BTreeMap;
use std::sync::Arc;

use neap::table::{Definition, Table};
use neap::{Db, Result};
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
    /// Has a permit once a table has been defined.
    pub defined: Notify,
}

impl Tables {
    pub fn new(db: Db, has_amqp: bool) -> Self {
        let (open, changing, defined) = Default::default();
        Self { db, has_amqp, open, changing, defined }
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
        let gone = self.get(name).filter(|table| table.definition().is_err());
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
        self.open.write().entry(table.name().into()).or_insert((table.clone(), Gate::default()));
        if self.db.is_read_only() {
            return Ok(());
        }
        // Here and not where they are published, since the broker may be down for long.
        if self.has_amqp && amqp::publishes(&table)? {
            table.subscribe(amqp::SUBSCRIBER)?;
            self.defined.notify_one();
        }
        if self.get(statistics::SYSTEM_TABLE).is_none() {
            let definition = statistics::system_definition();
            self.admit(self.db.table(statistics::SYSTEM_TABLE, &definition)?)?;
        }
        Ok(())
    }
}

/// An expiry as its receivers get it.
pub fn event_json(table: &Table, id: u64, document: &str) -> String {
    let name = serde_json::Value::from(table.name());
    format!(r#"{{"id":{id},"table":{name},"document":{document}}}"#)
}
