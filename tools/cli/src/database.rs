//! The arguments that name a database, and the ways to open it.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use neap::{Db, Durability, Options, Space, SpaceOptions};

use crate::failure::Result;

#[derive(Args)]
pub struct Database {
    /// The database's directory
    #[arg(value_hint = ValueHint::DirPath)]
    pub dir: PathBuf,
    /// Options to open it with, as in memory_budget=1GiB,read_mode=pread
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        display_order = 100
    )]
    pub options: Options,
}

impl Database {
    /// Opens it as it is now, beside any writer, and changes nothing.
    pub fn read(&self) -> Result<Db> {
        Ok(Db::open(&self.dir, self.options.clone().read_only(true))?)
    }

    /// Opens it for writes that are durable once it is closed.
    pub fn write(&self) -> Result<Db> {
        self.open(self.options.clone().create(false))
    }

    /// As `write`, but a missing database is made.
    pub fn create(&self) -> Result<Db> {
        self.open(self.options.clone())
    }

    fn open(&self, options: Options) -> Result<Db> {
        Ok(Db::open(&self.dir, options.durability(Durability::Buffered))?)
    }
}

pub const NOTHING_STORED: &str = "Nothing was stored.";

/// Closes the database, which syncs it, whatever the `outcome` of the work on it.
pub fn close_after(db: &Db, outcome: Result) -> Result {
    let Err(error) = db.close() else { return outcome };
    let failure = outcome.err().map(|first| first.and(&error.to_string()));
    Err(failure
        .unwrap_or_else(|| error.into())
        .and("What follows may not all have reached the disk."))
}

pub fn existing_space(db: &Db, name: &str) -> Result<Space> {
    Ok(db.space_with(name, SpaceOptions::new().create(false))?)
}
