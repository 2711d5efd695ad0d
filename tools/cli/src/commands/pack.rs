//! Makes a compressed file that can be served.

use std::fs::Permissions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum, ValueHint};
use neap_file::{Codec, Error};

use crate::failure::{Code, Failure, Result};
use crate::{input, output};

/// Compress a file in blocks, so that serve-file can read any part of it
///
/// The result still opens with zcat or zstdcat.
#[derive(Args)]
pub struct Pack {
    /// Plain, gzip, zstd or lz4; - is standard input
    #[arg(value_hint = ValueHint::FilePath)]
    input: PathBuf,
    /// A new file, which appears only when it is whole; - is standard output
    #[arg(value_hint = ValueHint::FilePath)]
    output: PathBuf,
    /// The compression [default: from the output's .gz or .zst]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Larger blocks compress better, and smaller ones are served faster
    #[arg(long, value_name = "KIB", default_value_t = 64)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    block_kib: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Gzip,
    Zstd,
}

impl Pack {
    pub fn run(self) -> Result {
        let codec = match (self.format, self.output.extension().and_then(|it| it.to_str())) {
            (Some(Format::Gzip), _) | (None, Some("gz" | "tgz")) => Codec::Gzip,
            (Some(Format::Zstd), _) | (None, Some("zst" | "zstd")) => Codec::Zstd,
            _ => {
                return Err(Failure::new(
                    Code::Usage,
                    "end the output in .gz or .zst, or give --format",
                ));
            }
        };
        let pack = |out: &mut dyn Write| {
            let text = input::text(&self.input, "Packing")?;
            neap_file::pack(text, out, codec, self.block_kib << 10).map_err(|error| match error {
                Error::Io(cause) => cause.into(),
                _ => input::unreadable(&self.input, error),
            })
        };
        if self.output.as_path() == "-" {
            return output::print(pack);
        }
        if self.output.symlink_metadata().is_ok() {
            return Err(Failure::new(Code::Usage, format!("{:?} exists already", self.output)));
        }
        let folder = self.output.with_file_name(".");
        let mut draft = tempfile::Builder::new();
        // The copy is as private as the original.
        let mode =
            self.input.metadata().map_or(0o666, |it| it.permissions().mode() & 0o666 | 0o600);
        draft.prefix(".neap-pack-").permissions(Permissions::from_mode(mode));
        let mut out = BufWriter::with_capacity(1 << 20, draft.tempfile_in(&folder)?);
        pack(&mut out)?;
        let draft = out.into_inner().map_err(io::IntoInnerError::into_error)?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(&self.output).map_err(io::Error::from)?;
        Ok(std::fs::File::open(folder)?.sync_all()?)
    }
}
