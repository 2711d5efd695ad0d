//! Stores every file under a folder by the SHA-256 of its content, reopens the database, verifies
//! each file, and lists those whose paths start with a prefix.
//!
//! ```sh
//! cargo run --release -- DATABASE FOLDER [PREFIX]
//! ```

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{ExitCode, exit};
use std::time::Instant;

use neap::limits::MAX_VALUE_BYTES;
use neap::{Batch, Db, Durability, KeyRange, Options, Space};
use same_file::is_same_file;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

const LISTED_FILES: usize = 10;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Archive {
    db: Db,
    /// From hash to content.
    contents: Space,
    /// From path to hash.
    paths: Space,
}

#[derive(Default, PartialEq)]
struct Total {
    files: usize,
    bytes: usize,
}

impl Total {
    fn add(&mut self, content: &[u8]) {
        self.files += 1;
        self.bytes += content.len();
    }

    fn print_rates(&self, verb: &str, start: Instant) {
        let (files, megabytes) = (self.files, self.bytes as f64 / 1e6);
        let seconds = start.elapsed().as_secs_f64();
        println!(
            "{verb} {files} files, {megabytes:.1} MB, in {seconds:.2} s: {:.0} files/s, {:.1} MB/s",
            files as f64 / seconds,
            megabytes / seconds
        );
    }
}

impl Archive {
    fn open(path: &Path) -> Result<Self> {
        let db = Db::open(path, Options::new().durability(Durability::Buffered))?;
        Ok(Self { contents: db.space("contents")?, paths: db.space("paths")?, db })
    }

    /// One batch, so that no crash leaves a path without its content. Returns whether that was new.
    fn store_file(&self, path: &Path, content: &[u8]) -> Result<bool> {
        let hash = Sha256::digest(content);
        let is_new = !self.contents.contains(hash)?;
        let mut batch = Batch::new();
        if is_new {
            batch.put(&self.contents, hash, content)?;
        }
        batch.put(&self.paths, path.as_os_str().as_bytes(), hash)?;
        self.db.commit(&batch)?;
        Ok(is_new)
    }

    fn verify(&self) -> Result<Total> {
        let start = Instant::now();
        let mut verified = Total::default();
        let mut paths = self.paths.iter(..)?;
        while let Some((_, hash)) = paths.next()? {
            let content = self.contents.get_pinned(hash)?.ok_or("a file's content is missing")?;
            if Sha256::digest(&content)[..] != *hash {
                return Err("a file's content does not match its hash".into());
            }
            verified.add(&content);
        }
        verified.print_rates("verified", start);
        Ok(verified)
    }

    fn list(&self, prefix: &[u8]) -> Result<()> {
        println!("paths that start with \"{}\":", printable(prefix));
        let mut count = 0;
        for entry in self.paths.iter(KeyRange::prefix(prefix))? {
            let (path, hash) = entry?;
            count += 1;
            if count <= LISTED_FILES
                && let Some(len) = self.contents.value_len(&hash)?
            {
                let short_hash = u64::from_be_bytes(hash[..8].try_into()?);
                println!("  {short_hash:016x} {len:10}  {}", printable(&path));
            }
        }
        println!("  {count} in all");
        Ok(())
    }
}

/// A file's name may hold anything, including codes that a terminal would obey.
fn printable(name: &[u8]) -> String {
    let spell = |&byte| match byte {
        b' '..=b'~' if byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    name.iter().map(spell).collect()
}

/// Reads to the end, since a file's size may change or be untrue.
fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let (file, limit) = (File::open(path)?, MAX_VALUE_BYTES as u64);
    let mut content = Vec::new();
    if file.metadata()?.len() > limit
        || file.take(limit + 1).read_to_end(&mut content)? > MAX_VALUE_BYTES
    {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(content)
}

fn store(database: &Path, folder: &Path) -> Result<Total> {
    let start = Instant::now();
    let archive = Archive::open(database)?;
    archive.paths.clear()?;
    let (mut stored, mut copies, mut special, mut skipped) = (Total::default(), 0, 0, 0);
    let mut skip = |path: &Path, error: io::Error| {
        skipped += 1;
        eprintln!("skipped {}: {error}", printable(path.as_os_str().as_bytes()));
    };
    let walk = WalkDir::new(folder.join("")).into_iter().filter_entry(|entry| {
        !(entry.file_type().is_dir() && is_same_file(entry.path(), database).unwrap_or(false))
    });
    for entry in walk {
        match entry {
            Ok(entry) if entry.file_type().is_file() => match read_file(entry.path()) {
                Ok(content) => {
                    let path = entry.path().strip_prefix(folder)?;
                    copies += usize::from(!archive.store_file(path, &content)?);
                    stored.add(&content);
                }
                Err(error) => skip(entry.path(), error),
            },
            Ok(entry) => special += usize::from(!entry.file_type().is_dir()),
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                skip(&path, error.into_io_error().ok_or("a folder holds itself")?);
            }
        }
    }
    archive.db.close()?;
    stored.print_rates("stored", start);
    println!(
        "  {copies} were copies; left out {special} links or special files, \
         and {skipped} unreadable or too large"
    );
    Ok(stored)
}

fn run(args: &[OsString]) -> Result<()> {
    let (database, folder, prefix) = match args {
        [database, folder] => (Path::new(database), folder, None),
        [database, folder, prefix] => (Path::new(database), folder, Some(prefix.as_bytes())),
        _ => return Err("usage: archive DATABASE FOLDER [PREFIX]".into()),
    };
    if !Path::new(folder).is_dir() {
        eprintln!("{} is not a folder", printable(folder.as_bytes()));
        exit(1);
    }
    let stored = store(database, folder.as_ref())?;

    let start = Instant::now();
    let archive = Archive::open(database)?;
    println!("reopened in {:.1} ms", start.elapsed().as_secs_f64() * 1e3);
    if archive.verify()? != stored {
        return Err("the database does not hold what was stored".into());
    }
    let mut paths = archive.paths.iter(..)?.keys_only();
    let first_byte = paths.next()?.and_then(|(path, _)| path.get(..1)).unwrap_or_default();
    archive.list(prefix.unwrap_or(first_byte))?;
    Ok(archive.db.close()?)
}

fn main() -> ExitCode {
    if let Err(error) = run(&std::env::args_os().skip(1).collect::<Vec<_>>()) {
        eprintln!("archive: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
