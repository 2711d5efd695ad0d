//! Stores JSON lines.

use std::borrow::Cow;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use neap::{Batch, Space, SpaceOptions, limits};
use neap_lines::{Chunk, Error, Line};
use serde_json::json;

use crate::database::{Database, NOTHING_STORED, close_after};
use crate::dumps;
use crate::failure::{Failure, Result};
use crate::input;
use crate::output::Formatted;

/// Store each line of a file of JSON lines under one of its fields
///
/// Of lines with one key, the last stays. At a bad line it stops, having stored all the lines
/// before and none after. A missing database or space is made.
#[derive(Args)]
pub struct Load {
    #[command(flatten)]
    database: Database,
    /// The key space
    space: String,
    /// Plain, gzip, zstd or lz4; - is standard input
    #[arg(default_value = "-", value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// The top-level field that holds each key, as a string or a number
    #[arg(short, long, value_name = "FIELD")]
    key: String,
    /// Options to store with the space, as in compression=lz4,ttl=30d
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    space_options: SpaceOptions,
    #[command(flatten)]
    output: Formatted,
}

/// A chunk's documents, as far as its first bad line.
struct Parsed {
    batch: Batch,
    last_line: u64,
    outcome: Result<(), Error>,
}

impl Load {
    pub fn run(self) -> Result {
        let mut chunks = input::open(&self.file, "Loading", limits::MAX_VALUE_BYTES)?;
        self.check_start(chunks.peek())
            .map_err(|error| Failure::from(error).and(NOTHING_STORED))?;
        let db = self.database.create()?;
        let space = db.space_with(&self.space, self.space_options.clone())?;
        let (mut stored, mut last_line) = (0, 0);
        let store = |parsed: Parsed| -> Result {
            db.commit(&parsed.batch)?;
            (stored, last_line) = (stored + parsed.batch.len(), last_line.max(parsed.last_line));
            Ok(parsed.outcome?)
        };
        let loaded = chunks.process(|chunk| self.parse(&space, chunk), store);
        let loaded = close_after(&db, loaded);

        let documents = format!("{stored} document{}", if stored == 1 { "" } else { "s" });
        loaded.map_err(|failure| match stored {
            0 => failure.and(NOTHING_STORED),
            _ => failure.and(&format!(
                "Stored {documents}, through line {last_line}, and nothing after that."
            )),
        })?;
        self.output.conclude(&format!("Stored {documents}."), &json!({"stored": stored}))
    }

    /// The wrong file or field should not leave a new database, or new options.
    fn check_start(&self, first: Option<&Result<Chunk, Error>>) -> Result<(), Error> {
        let chunk = first.map(Result::as_ref).transpose().map_err(Error::clone)?;
        chunk
            .into_iter()
            .flat_map(Chunk::documents)
            .take(1)
            .try_for_each(|line| self.key_of(line).map(drop))
    }

    fn key_of<'a>(&self, line: Line<'a>) -> Result<Cow<'a, str>, Error> {
        line.key(&self.key).map_err(|error| match dumps::reader_for(line.text) {
            Some(_) if line.number == 1 => {
                line.error("it starts a dump, which `neap restore` takes")
            }
            _ => error,
        })
    }

    fn parse(&self, space: &Space, chunk: &Chunk) -> Parsed {
        let (mut batch, mut last_line) = (Batch::new(), 0);
        let add = |line: Line<'_>| {
            let key = self.key_of(line)?;
            batch.put(space, &*key, line.text).map_err(|cause| line.error(cause))?;
            last_line = line.number;
            Ok(())
        };
        let outcome = chunk.documents().try_for_each(add);
        Parsed { batch, last_line, outcome }
    }
}
