//! Opens a file of lines.

use std::fmt::Display;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use neap_lines::Chunks;

use crate::failure::{Code, Failure, Result};
use crate::progress;

/// The lines of `path`, or of standard input for `-`, with a progress bar.
pub fn open(
    path: &Path,
    doing: &'static str,
    max_line_bytes: usize,
) -> Result<Chunks<impl Read + Send>> {
    Ok(Chunks::new(text(path, doing)?, max_line_bytes))
}

/// The same, as one stream.
pub fn text(path: &Path, doing: &'static str) -> Result<impl Read + Send + use<>> {
    let open = || {
        let (bytes, size): (Box<dyn Read + Send>, _) = if path == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let size = Some(file.metadata()?).filter(Metadata::is_file).map(|file| file.len());
            (Box::new(file), size)
        };
        neap_lines::unpack(progress::bar(doing, size).wrap_read(bytes))
    };
    open().map_err(|cause| unreadable(path, cause))
}

pub fn unreadable(path: &Path, cause: impl Display) -> Failure {
    Failure::new(Code::BadInput, format!("cannot read {path:?}: {cause}"))
}
