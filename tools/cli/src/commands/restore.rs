//! Stores what a dump holds.

use std::io::Read;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use neap::table::SPACE_PREFIX;
use neap::{Batch, Db, Space, SpaceOptions, limits};
use neap_lines::{Chunk, Chunks, Line};
use serde_json::json;

use crate::database::{Database, NOTHING_STORED, close_after};
use crate::dumps::{self, Reader, Record};
use crate::failure::{Code, Failure, Result};
use crate::input;
use crate::output::{self, Formatted};

/// The longest key and value, in hex.
const MAX_LINE_BYTES: usize = 2 * (limits::MAX_VALUE_BYTES + limits::MAX_KEY_BYTES) + 100;

/// Store the output of `neap dump`, `ldb dump --hex` or `mdb_dump`
///
/// The kind of dump is told from its first line. A missing database or space is made. A space
/// that exists keeps its options, and the keys that are not in the dump. A table must be new.
#[derive(Args)]
pub struct Restore {
    #[command(flatten)]
    database: Database,
    /// Plain, gzip, zstd or lz4; - is standard input
    #[arg(default_value = "-", value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// The space to fill, for a dump of one. Otherwise each keeps its name, and one that has none is
    /// called "default"
    #[arg(long)]
    space: Option<String>,
    #[command(flatten)]
    output: Formatted,
}

/// A restore under way.
struct Filling<'a> {
    arguments: &'a Restore,
    /// `None` until the first line.
    reader: Option<Box<dyn Reader>>,
    /// `None` until the first space, so that a file which is no dump makes no database.
    db: Option<Db>,
    space: Option<Space>,
    batch: Batch,
    stored: usize,
}

impl Restore {
    pub fn run(self) -> Result {
        let chunks = input::open(&self.file, "Restoring", MAX_LINE_BYTES)?;
        let (reader, db, space, batch) = Default::default();
        let mut filling = Filling { arguments: &self, reader, db, space, batch, stored: 0 };
        let filled = filling.fill(chunks);
        let filled = filling.db.iter().fold(filled, |filled, db| close_after(db, filled));

        let stored = filling.stored;
        let keys = format!("{stored} key{}", if stored == 1 { "" } else { "s" });
        filled.map_err(|failure| match stored {
            0 => failure.and(NOTHING_STORED),
            _ => failure.and(&format!("Stored the first {keys}, and nothing after that.")),
        })?;
        self.output.conclude(&format!("Stored {keys}."), &json!({"stored": stored}))
    }
}

impl Filling<'_> {
    fn fill(&mut self, chunks: Chunks<impl Read>) -> Result {
        for chunk in chunks {
            self.store(&chunk?)?;
        }
        let cause = match &self.reader {
            Some(reader) if reader.is_whole() => return Ok(()),
            Some(_) => "the dump is cut short",
            None => "the input is empty",
        };
        Err(Failure::new(Code::BadInput, cause))
    }

    fn store(&mut self, chunk: &Chunk) -> Result {
        let added = chunk.lines().try_for_each(|line| self.add(line));
        if let Some(db) = &self.db {
            db.commit(&self.batch)?;
        }
        self.stored += self.batch.len();
        self.batch.clear();
        added
    }

    fn add(&mut self, line: Line<'_>) -> Result {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            None if line.text.trim_ascii().is_empty() => return Ok(()),
            none => none.insert(dumps::reader_for(line.text).ok_or_else(|| {
                line.error(
                    "it does not start the output of `neap dump`, `ldb dump --hex` or `mdb_dump`",
                )
            })?),
        };
        match reader.read(line)? {
            None => {}
            Some(Record::Space { name, options }) => self.enter(line, name.as_deref(), options)?,
            Some(Record::Entry { key, value, expiry }) => {
                if self.space.is_none() {
                    self.enter(line, None, SpaceOptions::new())?;
                }
                let space = self.space.as_ref().expect("one has been entered");
                match expiry {
                    Some(expiry) => self.batch.put_expiring(space, key, value, expiry),
                    None => self.batch.put(space, key, value),
                }
                .map_err(|cause| line.error(cause))?;
            }
        }
        Ok(())
    }

    fn enter(&mut self, line: Line<'_>, name: Option<&str>, options: SpaceOptions) -> Result {
        let chosen = self.arguments.space.as_deref();
        if chosen.is_some() && self.space.is_some() {
            return Err(line.error("a second space starts, and --space names only one").into());
        }
        let db = match &mut self.db {
            Some(db) => db,
            none => none.insert(self.arguments.database.create()?),
        };
        let name = chosen.or(name).unwrap_or("default");
        // Other options could drop the keys that a space has.
        let exists = db.space_names()?.iter().any(|own| own == name);
        // Its counts and indices would no longer be those of its rows.
        if let Some(table) = name.strip_prefix(SPACE_PREFIX).filter(|_| exists) {
            let message =
                format!("the database has the table {table:?}, and tables cannot be merged");
            return Err(Failure::new(Code::Usage, message));
        }
        let space =
            db.space_with(name, if exists { SpaceOptions::new() } else { options.clone() })?;
        let kept = space.options()?;
        if options != SpaceOptions::new() && options != kept {
            output::warn(&format!(
                "{name:?} keeps its options, {kept}, and not the dump's, {options}"
            ));
        }
        self.space = Some(space);
        Ok(())
    }
}
