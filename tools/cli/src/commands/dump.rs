//! Prints a database as a dump.

use std::io::{self, BufWriter, IsTerminal, Write};

use clap::Args;
use indicatif::ProgressDrawTarget;

use crate::database::{Database, existing_space};
use crate::dumps::own::Writer;
use crate::failure::Result;
use crate::{output, progress};

/// Print spaces with their options, keys, values and expiry times, for `restore`
#[derive(Args)]
pub struct Dump {
    #[command(flatten)]
    database: Database,
    /// The key spaces; all if none is given
    #[arg(value_name = "SPACE")]
    spaces: Vec<String>,
}

impl Dump {
    pub fn run(self) -> Result {
        let db = self.database.read()?;
        let names = if self.spaces.is_empty() { db.space_names()? } else { self.spaces };
        let spaces =
            names.iter().map(|name| existing_space(&db, name)).collect::<Result<Vec<_>>>()?;
        let (snapshot, bar) = (db.snapshot()?, progress::bar("Dumping", None));
        if io::stdout().is_terminal() {
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        output::print(|out| {
            let mut out = BufWriter::with_capacity(256 << 10, bar.wrap_write(out));
            let mut writer = Writer::start(&mut out)?;
            for space in &spaces {
                writer.space(&snapshot.view(space)?, &space.options()?)?;
            }
            writer.finish()?;
            Ok(out.flush()?)
        })
    }
}
