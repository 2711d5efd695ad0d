//! What a database holds.

use std::collections::HashMap;

use clap::{Args, ValueEnum};
use neap::Db;
use serde_json::{Value, json};

use crate::database::{Database, existing_space};
use crate::failure::Result;
use crate::output::{self, Formatted};
use crate::table;

/// List the key spaces, with their options
#[derive(Args)]
pub struct Spaces {
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    output: Formatted,
}

impl Spaces {
    pub fn run(self) -> Result {
        let db = self.database.read()?;
        let row = |name: String| {
            let space = existing_space(&db, &name)?;
            let (keys, options) = (space.estimate(..)?.keys, space.options()?.to_string());
            Ok(json!({"space": name, "estimated_keys": keys, "options": options}))
        };
        let rows = db.space_names()?.into_iter().map(row).collect::<Result<Vec<_>>>()?;
        table::print(&rows, self.output.format)
    }
}

/// Print the sizes and the shape of a database
///
/// These come from its files. Calls and their times are counted by the process that makes them.
#[derive(Args)]
pub struct Stats {
    #[command(flatten)]
    database: Database,
    /// How to print them
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
    Prometheus,
}

impl Stats {
    pub fn run(self) -> Result {
        let db = self.database.read()?;
        output::print(|out| match self.format {
            Format::Prometheus => {
                Ok(out.write_all(output::printable(&db.metrics()?.to_text()).as_bytes())?)
            }
            Format::Json => {
                let (whole, [files, spaces, consumers]) = figures(&db)?;
                let all = json!({"database": whole, "files": files, "spaces": spaces, "consumers": consumers});
                output::write_json(out, &all)
            }
            Format::Table => {
                let (whole, parts) = figures(&db)?;
                table::write(out, &[whole])?;
                parts.iter().filter(|rows| !rows.is_empty()).try_for_each(|rows| {
                    writeln!(out)?;
                    table::write(out, rows)
                })
            }
        })
    }
}

/// A row for the database, and rows for its kinds of files, its spaces and its consumers.
fn figures(db: &Db) -> Result<(Value, [Vec<Value>; 3])> {
    let (samples, usage) = (db.metrics()?.samples(), db.usage()?);
    // A sample is known by its name, and by the values of its labels but `db`, in their order.
    let by_name: HashMap<_, _> = samples
        .iter()
        .map(|sample| {
            let labels = sample.labels.iter().filter(|(name, _)| **name != "db");
            let labels: Vec<&str> = labels.map(|(_, value)| &**value).collect();
            ((sample.name.trim_start_matches("neap_"), labels), sample.value as u64)
        })
        .collect();
    let get = |name, labels: &[&str]| by_name.get(&(name, labels.to_vec())).copied();

    let whole = json!({
        "last_commit": get("last_commit", &[]),
        "unindexed_commits": get("replayed_commits", &[]),
        "live_bytes": usage.live_bytes,
        "dead_bytes": usage.dead_bytes,
        "held_bytes": usage.held_bytes,
        "reserved_bytes": usage.reserved_bytes,
    });
    let files = ["log", "index"].map(|kind| {
        let get = |name| get(name, &[kind]);
        json!({"kind": kind, "files": get("files"), "size_bytes": get("file_bytes"), "cached_bytes": get("cached_bytes")})
    });
    let space = |name: &String| {
        let disk = |state| get("disk_bytes", &[name, state]).unwrap_or(0);
        json!({
            "space": name,
            "live_bytes": disk("live"),
            "dead_bytes": disk("dead"),
            "held_bytes": disk("held"),
            "shards": get("shards", &[name]),
            "runs": get("runs", &[name]),
            "largest_shard_bytes": get("largest_shard_bytes", &[name]),
        })
    };
    let consumer = |(name, _): &(String, u64)| json!({"consumer": name, "lag_commits": get("feed_lag_commits", &[name])});
    let spaces = db.space_names()?.iter().map(space).collect();
    Ok((whole, [files.into(), spaces, db.consumers()?.iter().map(consumer).collect()]))
}
