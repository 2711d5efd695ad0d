//! Verifying, backing up, repairing and reclaiming.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use indicatif::HumanBytes;
use neap::{Linking, Loss, Usage};
use serde_json::json;

use crate::database::Database;
use crate::failure::{Code, Failure, Result};
use crate::output::Formatted;
use crate::progress;

/// Check every checksum, and the index against the log
#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    output: Formatted,
}

impl Verify {
    pub fn run(self) -> Result {
        let db = self.database.read()?;
        db.verify_with(progress::watcher("Verifying"))?;
        let last = db.snapshot()?.sequence();
        self.output
            .conclude(&format!("Sound through commit {last}."), &json!({"last_commit": last}))
    }
}

/// Copy a database as it is now, or bring an earlier backup up to date
///
/// The backup is a database. To restore it, open it or a copy of it.
#[derive(Args)]
pub struct Backup {
    #[command(flatten)]
    database: Database,
    /// A directory that is missing, empty, or an earlier backup
    #[arg(value_hint = ValueHint::DirPath)]
    dest: PathBuf,
    /// Copy every file. Otherwise, on one file system, those that never change are hard links
    #[arg(long)]
    no_links: bool,
    #[command(flatten)]
    output: Formatted,
}

impl Backup {
    pub fn run(self) -> Result {
        let linking = if self.no_links { Linking::Never } else { Linking::WherePossible };
        let last =
            self.database.read()?.backup_with(&self.dest, linking, progress::watcher("Copying"))?;
        self.output
            .conclude(&format!("Backed up through commit {last}."), &json!({"last_commit": last}))
    }
}

/// Save all that can be read of a damaged database in a new one
///
/// The damaged one is not changed, and must have no writer. If keys were lost, they are listed and
/// the exit code is 5.
#[derive(Args)]
pub struct Repair {
    #[command(flatten)]
    database: Database,
    /// A directory that is missing or empty
    #[arg(value_hint = ValueHint::DirPath)]
    dest: PathBuf,
    #[command(flatten)]
    output: Formatted,
}

impl Repair {
    pub fn run(self) -> Result {
        let Database { dir, options } = self.database;
        let findings =
            neap::repair_with(dir, &self.dest, options, progress::watcher("Repairing"))?.findings;
        let lines: Vec<_> = findings.iter().map(ToString::to_string).collect();
        let text = if lines.is_empty() { "Nothing was lost.".into() } else { lines.join("\n") };
        let printed = self.output.conclude(&text, &json!({"findings": lines}));
        if findings.iter().any(|finding| !matches!(finding.loss, Loss::Consumer { .. })) {
            let message = format!("some keys could not be saved; the rest are in {:?}", self.dest);
            return Err(Failure::new(Code::Damaged, message));
        }
        printed
    }
}

/// Give back all the disk space of overwritten, deleted and expired keys now
#[derive(Args)]
pub struct Reclaim {
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    output: Formatted,
}

impl Reclaim {
    pub fn run(self) -> Result {
        let size = |usage: Usage| usage.live_bytes + usage.dead_bytes + usage.held_bytes;
        let (db, spinner) = (self.database.write()?, progress::spinner("Reclaiming"));
        let before = size(db.usage()?);
        db.reclaim()?;
        let after = size(db.usage()?);
        db.close()?;
        drop(spinner);
        let sentence =
            format!("The files took {}, and now take {}.", HumanBytes(before), HumanBytes(after));
        self.output.conclude(&sentence, &json!({"before_bytes": before, "after_bytes": after}))
    }
}
