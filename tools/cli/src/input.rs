//! Opens a file of lines.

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
    let failed = |cause| Failure::new(Code::BadInput, format!("cannot read {path:?}: {cause}"));
    Ok(Chunks::new(open().map_err(failed)?, max_line_bytes))
}
