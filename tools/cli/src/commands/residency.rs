//! How much of some files is in the page cache.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use crate::failure::{Code, Failure, Result};
use crate::output::Formatted;
use crate::table;

/// Show how much of a database, or of any file, is in the page cache
///
/// It reads no file, so it does not change what it measures.
#[derive(Args)]
pub struct Residency {
    /// Files, or directories whose files are listed and added up
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    output: Formatted,
}

impl Residency {
    pub fn run(self) -> Result {
        let mut rows = Vec::new();
        for path in &self.paths {
            let failed =
                |cause| Failure::new(Code::BadInput, format!("cannot read {path:?}: {cause}"));
            if !fs::metadata(path).map_err(failed)?.is_dir() {
                rows.push(row(path, sizes(path)?));
                continue;
            }
            let entries = fs::read_dir(path).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
            let mut files: Vec<_> =
                entries.map_err(failed)?.iter().map(fs::DirEntry::path).collect();
            files.sort();
            let mut total = (0, 0);
            for file in files {
                match sizes(&file) {
                    // A writer removes files at any time.
                    Err(_) if !file.is_file() => {}
                    own => {
                        let own = own?;
                        rows.push(row(&file, own));
                        total = (total.0 + own.0, total.1 + own.1);
                    }
                }
            }
            rows.push(row(path, total));
        }
        table::print(&rows, self.output.format)
    }
}

fn sizes(file: &Path) -> Result<(u64, u64)> {
    Ok(neap::Residency::of(file).map(|file| (file.cached_bytes, file.total_bytes))?)
}

fn row(path: &Path, (cached, size): (u64, u64)) -> Value {
    let percent = (100 * cached).checked_div(size).unwrap_or(100);
    json!({"path": path.to_string_lossy(), "size_bytes": size, "cached_bytes": cached, "percent": percent})
}
