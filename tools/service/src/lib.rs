//! Serves a database over HTTP: tables as BingoDB does, and plain key spaces. `docs/openapi.yaml`
//! describes every route.

mod amqp;
mod config;
mod gauges;
mod puts;
mod replicated;
mod routes;
mod statistics;
mod tables;

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use neap::Db;
use tokio::sync::watch;

pub use config::{Amqp, Config};
pub use gauges::Gauges;
use puts::Puts;
pub use replicated::Replicated;
use statistics::Calls;
use tables::Tables;

pub struct Service {
    db: Db,
    tables: Tables,
    calls: Calls,
    puts: Puts,
}

/// The threads that work beside the requests. Dropping it stops them.
#[derive(Default)]
pub struct Background {
    stop: watch::Sender<()>,
    threads: Vec<JoinHandle<()>>,
}

impl Service {
    /// Opens every table of `db`, after those of `config` have been created or changed to fit it.
    pub fn open(db: Db, config: &Config, warn: fn(&str)) -> neap::Result<Self> {
        let service = Self::new(db, config);
        service.configure(config, warn).map(|()| service)
    }

    fn new(db: Db, config: &Config) -> Self {
        let tables = Tables::new(db.clone(), config.amqp.is_some());
        Self { db, tables, calls: Calls::default(), puts: Puts::default() }
    }

    fn configure(&self, config: &Config, warn: fn(&str)) -> neap::Result<()> {
        let Self { db, tables, .. } = self;
        for (name, table) in &config.tables {
            let stored = db.existing_table(name).and_then(|stored| stored.definition());
            tables.define(name, &table.definition)?;
            let indices = stored.map(|stored| stored.sub_indices).unwrap_or_default().into_keys();
            for index in indices.filter(|it| !table.definition.sub_indices.contains_key(it)) {
                warn(&format!("Removed the index {index:?} of {name:?}, which is not configured"));
            }
            if let Some(definition) = table.metrics_definition() {
                tables.define(&statistics::table_name(name), &definition)?;
            }
        }
        tables.open_the_rest()
    }

    /// Starts to keep the metrics tables and to publish expiries. `warn` hears what goes wrong.
    pub fn start(self: &Arc<Self>, config: Config, warn: fn(&str)) -> io::Result<Background> {
        let mut background = Background::default();
        if self.db.is_read_only() {
            return Ok(background);
        }
        match config.amqp.clone() {
            Some(target) => {
                background.spawn("neap-amqp", amqp::publish(self.clone(), target, warn))?
            }
            None => self.tables.held_for_amqp().for_each(|name| {
                warn(&format!(
                    "The table {name:?} keeps its expiries for AMQP, which is not configured. \
                     To let them go, DELETE its subscriber {:?}.",
                    amqp::SUBSCRIBER
                ));
            }),
        }
        background.spawn("neap-metrics", statistics::record(self.clone(), config, warn))?;
        Ok(background)
    }
}

impl Background {
    /// Each task has a thread to itself, so it may wait for the disk.
    fn spawn(
        &mut self,
        name: &str,
        task: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut stop = self.stop.subscribe();
        let run = move || {
            runtime.block_on(async {
                tokio::select! {
                    () = task => {}
                    _ = stop.changed() => {}
                }
            });
            runtime.shutdown_background();
        };
        self.threads.push(thread::Builder::new().name(name.into()).spawn(run)?);
        Ok(())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop.send_replace(());
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
