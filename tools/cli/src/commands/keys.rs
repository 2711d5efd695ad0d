//! Reading and writing keys.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use clap::{ArgGroup, Args};
use neap::{Batch, Expiry, KeyRange, limits};
use serde_json::Map;

use crate::database::{Database, existing_space};
use crate::dumps::own::expires_ms;
use crate::encoding::{Encoding, Encodings};
use crate::failure::{Code, Failure, Result};
use crate::output::{self, Format, Formatted};

/// Print the value of a key
///
/// To a pipe or a file, text is the value's exact bytes. To a terminal it is escaped.
#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Get {
    #[command(flatten)]
    database: Database,
    /// The key space
    space: String,
    /// The key
    key: OsString,
    #[command(flatten)]
    encodings: Encodings,
    #[command(flatten)]
    output: Formatted,
}

impl Get {
    pub fn run(self) -> Result {
        let key = self.encodings.key().decode("key", self.key.as_bytes())?;
        let space = existing_space(&self.database.read()?, &self.space)?;
        let view = space.db().snapshot()?.view(&space)?;
        let absent =
            || Failure::new(Code::Absent, format!("{:?} has no key {:?}", self.space, self.key));
        let (value, encoding) =
            (view.get_pinned(&key)?.ok_or_else(absent)?, self.encodings.value());
        output::print(|out| match self.output.format {
            Format::Json => {
                let mut object = entry_object(&self.encodings, &key, Some(&value));
                object.extend(expires_ms(&view, &key)?.map(|ms| ("expires_ms".into(), ms.into())));
                output::write_json(out, &object)
            }
            _ if encoding == Encoding::Text && !io::stdout().is_terminal() => {
                Ok(out.write_all(&value)?)
            }
            _ => Ok(encoding.write(out, &value).and_then(|()| writeln!(out))?),
        })
    }
}

/// Set the value of a key
///
/// A missing database or space is made.
#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Put {
    #[command(flatten)]
    database: Database,
    /// The key space
    space: String,
    /// The key
    key: OsString,
    /// The value; all of standard input if it is left out
    value: Option<OsString>,
    /// How long the key lives, as in 90s, 15m, 12h or 30d
    #[arg(long, value_parser = humantime::parse_duration, value_name = "TIME")]
    ttl: Option<Duration>,
    #[command(flatten)]
    encodings: Encodings,
}

impl Put {
    pub fn run(self) -> Result {
        let key = self.encodings.key().decode("key", self.key.as_bytes())?;
        let encoding = self.encodings.value();
        let value = match &self.value {
            Some(value) => encoding.decode("value", value.as_bytes())?,
            None => encoding.decode("value", &read_value(encoding)?)?,
        };
        let space = self.database.create()?.space(&self.space)?;
        match self.ttl {
            Some(ttl) => space.put_expiring(key, value, Expiry::After(ttl))?,
            None => space.put(key, value)?,
        }
        Ok(space.db().close()?)
    }
}

fn read_value(encoding: Encoding) -> Result<Vec<u8>> {
    let limit = limits::MAX_VALUE_BYTES * if encoding == Encoding::Text { 1 } else { 3 };
    let mut bytes = Vec::new();
    let cause = match io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes) {
        Ok(len) if len <= limit => return Ok(bytes),
        Ok(_) => format!("it is past the limit of {} bytes", limits::MAX_VALUE_BYTES),
        Err(cause) => cause.to_string(),
    };
    Err(Failure::new(Code::BadInput, format!("cannot read the value: {cause}")))
}

#[derive(Args)]
struct Bounds {
    /// The keys that start with this
    #[arg(long, conflicts_with_all = ["from", "to"])]
    prefix: Option<OsString>,
    /// The keys from this one on
    #[arg(long, value_name = "KEY")]
    from: Option<OsString>,
    /// The keys before this one
    #[arg(long, value_name = "KEY")]
    to: Option<OsString>,
}

impl Bounds {
    fn range(&self, encoding: Encoding) -> Result<KeyRange> {
        let decode = |bound: &Option<OsString>| {
            bound.as_ref().map(|bound| encoding.decode("bound", bound.as_bytes())).transpose()
        };
        Ok(
            match (
                decode(&self.prefix)?,
                decode(&self.from)?.unwrap_or_default(),
                decode(&self.to)?,
            ) {
                (Some(prefix), ..) => KeyRange::prefix(prefix),
                (None, from, Some(to)) => (from..to).into(),
                (None, from, None) => (from..).into(),
            },
        )
    }
}

/// Remove some keys, or a range of them, all or none
#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(
    override_usage = "neap delete [OPTIONS] <DIR> <SPACE> <KEYS...|--prefix|--from|--to|--all>"
)]
#[command(group = ArgGroup::new("what").required(true).multiple(true).args(["keys", "prefix", "from", "to", "all"]))]
pub struct Delete {
    #[command(flatten)]
    database: Database,
    /// The key space
    space: String,
    /// The keys; one that is absent is no error
    #[arg(conflicts_with_all = ["prefix", "from", "to"])]
    keys: Vec<OsString>,
    #[command(flatten)]
    bounds: Bounds,
    /// Every key of the space
    #[arg(long, conflicts_with_all = ["keys", "prefix", "from", "to"])]
    all: bool,
    #[command(flatten)]
    encodings: Encodings,
}

impl Delete {
    pub fn run(self) -> Result {
        let encoding = self.encodings.key();
        let range = self.keys.is_empty().then_some(self.bounds.range(encoding)?);
        // As a shell's variable that is not set would have it.
        if !self.all && range == Some((..).into()) {
            return Err(Failure::new(
                Code::Usage,
                "an empty bound would delete every key; say --all",
            ));
        }
        let (space, mut batch) =
            (existing_space(&self.database.write()?, &self.space)?, Batch::new());
        range.into_iter().try_for_each(|range| batch.delete_range(&space, range))?;
        for key in &self.keys {
            batch.delete(&space, encoding.decode("key", key.as_bytes())?)?;
        }
        space.db().commit(&batch)?;
        Ok(space.db().close()?)
    }
}

/// Print keys and their values, in order
///
/// Each line has a key, a tab and a value. In text, backslashes, control codes and bytes that are
/// not UTF-8 are escaped.
#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Scan {
    #[command(flatten)]
    database: Database,
    /// The key space
    space: String,
    #[command(flatten)]
    bounds: Bounds,
    /// Start at the greatest key
    #[arg(short, long)]
    reverse: bool,
    /// Print at most this many
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<u64>,
    /// Leave out the values, which are then not read
    #[arg(long)]
    keys_only: bool,
    #[command(flatten)]
    encodings: Encodings,
    #[command(flatten)]
    output: Formatted,
}

impl Scan {
    pub fn run(self) -> Result {
        let range = self.bounds.range(self.encodings.key())?;
        let iter = existing_space(&self.database.read()?, &self.space)?.iter(range)?;
        let iter = if self.reverse { iter.reverse() } else { iter };
        let mut iter = if self.keys_only { iter.keys_only() } else { iter };
        output::print(|out| {
            for _ in 0..self.limit.unwrap_or(u64::MAX) {
                let Some((key, value)) = iter.next()? else { break };
                self.write(out, key, (!self.keys_only).then_some(value))?;
            }
            Ok(())
        })
    }

    fn write(&self, out: &mut dyn Write, key: &[u8], value: Option<&[u8]>) -> Result {
        if self.output.format == Format::Json {
            return output::write_json(out, &entry_object(&self.encodings, key, value));
        }
        self.encodings.key().write(out, key)?;
        if let Some(value) = value {
            out.write_all(b"\t")?;
            self.encodings.value().write(out, value)?;
        }
        Ok(out.write_all(b"\n")?)
    }
}

fn entry_object(
    encodings: &Encodings,
    key: &[u8],
    value: Option<&[u8]>,
) -> Map<String, serde_json::Value> {
    let mut object = Map::new();
    encodings.key().add_field(&mut object, "key", key);
    value.inspect(|value| encodings.value().add_field(&mut object, "value", value));
    object
}
