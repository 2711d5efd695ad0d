//! Serves a file by key.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use clap::{Args, ValueHint};
use indicatif::ProgressBar;
use ini::{Ini, ParseOption};
use neap::Options;
use neap_file::{Catalog, Error, FileServer, KeyRule, Report, Setup};
use neap_server::{Server, Settings};

use crate::failure::{Code, Failure, Result};
use crate::{output, progress};

const DEFAULT_ADDRESS: &str = "127.0.0.1:8820";

/// Serve a file of JSON lines, or an archive, by key over HTTP
///
/// The file is indexed where it lies. It may be plain, multi-member gzip or seekable zstd. A WARC,
/// a tar or a ZipNum summary needs no flag for its keys. Every flag takes one dash or two.
#[derive(Args)]
#[command(args_override_self = true)]
pub struct ServeFile {
    /// The file; a missing file of lines is made
    #[arg(value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// The top-level field that holds each line's key, as a string or a number
    #[arg(long, value_name = "FIELD")]
    key: Option<String>,
    /// Take the first match in each line as its key
    #[arg(short = 'r', long, value_name = "REGEX")]
    pattern: Option<String>,
    /// Take the name of each object's first field as its key
    #[arg(short, long)]
    toplevel: bool,
    /// Skip lines that have no key
    #[arg(long)]
    ignore_missing_keys: bool,
    /// Where to listen [default: 127.0.0.1:8820]
    #[arg(long, value_name = "HOST:PORT")]
    addr: Option<String>,
    /// The index's directory [default: beside the file]
    #[arg(long, value_name = "PATH", value_hint = ValueHint::DirPath)]
    db: Option<PathBuf>,
    /// Append a line for each request to this file, in Apache's common format
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    log: Option<PathBuf>,
    /// Index the file, and do not serve it
    #[arg(long)]
    create_db_only: bool,
    /// Taken as microblob takes it, with no effect: commits are sized by themselves
    #[arg(long, value_name = "N")]
    batch: Option<u64>,
    /// An INI file with file, key, pattern, toplevel, db, addr and log; flags come first
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    /// The INI file's section
    #[arg(short, long, value_name = "NAME", default_value = "main")]
    section: String,
    /// Options to open the index with, as in memory_budget=1GiB
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    options: Options,
    /// Print the version
    #[arg(long)]
    version: bool,
    #[command(flatten)]
    server: Settings,
}

impl ServeFile {
    pub fn run(mut self) -> Result {
        if self.version {
            return output::print(|out| Ok(writeln!(out, env!("CARGO_PKG_VERSION"))?));
        }
        if let Some(path) = self.config.take() {
            self.configure(&path).map_err(|cause| usage(format!("{path:?}: {cause}")))?;
        }
        let file = self.file.clone().ok_or_else(|| usage("name the file to serve"))?;
        let address = given(&self.addr).unwrap_or(DEFAULT_ADDRESS);
        let log = self.log.as_deref().filter(|path| !path.is_empty());
        let server = (!self.create_db_only).then(|| Server::new(&self.server, address, log));
        let server = server.transpose().map_err(usage)?;

        let failed = |error| failure(&file, error);
        let setup = Setup {
            file: file.clone(),
            index: self.db.clone().filter(|path| !path.is_empty()),
            rule: self.rule()?,
            skips_keyless: self.ignore_missing_keys,
            options: self.options.clone(),
        };
        let catalog = open_with_progress(setup).map_err(failed)?;
        let keys =
            format!("{} key{}", catalog.count(), if catalog.count() == 1 { "" } else { "s" });
        let Some(server) = server else {
            catalog.close().map_err(failed)?;
            let index = output::printable(&catalog.index_path().to_string_lossy());
            return output::print(|out| Ok(writeln!(out, "Indexed {keys} in {index}")?));
        };
        server.metrics().include(catalog.metrics().map_err(failed)?);
        let app = Arc::new(FileServer::new(catalog));
        let ready = |url: &str| {
            output::warn(&format!("Serving {keys} at {url}"));
            Ok(())
        };
        server.run(app.clone(), ready).map_err(|cause| {
            Failure::new(Code::Other, format!("cannot listen at {address}: {cause}"))
        })?;
        app.catalog.close().map_err(failed)
    }

    fn rule(&self) -> Result<Option<KeyRule>> {
        match (given(&self.key), given(&self.pattern), self.toplevel) {
            (None, None, false) => Ok(None),
            (Some(field), None, false) => Ok(Some(KeyRule::Field(field.into()))),
            // As in microblob, a pattern outranks the others.
            (_, Some(pattern), _) => KeyRule::pattern(pattern).map(Some).map_err(usage),
            (None, None, true) => Ok(Some(KeyRule::TopLevelName)),
            (Some(_), None, true) => Err(usage("give -key or -t, not both")),
        }
    }

    /// Takes from an INI file what the flags have left open.
    fn configure(&mut self, path: &Path) -> Result<(), String> {
        let text = File::open(path).and_then(neap_lines::unpack).and_then(io::read_to_string);
        let text = text.map_err(|cause| cause.to_string())?;
        // A pattern's backslashes and quotes are its own.
        let option =
            ParseOption { enabled_escape: false, enabled_quote: false, ..ParseOption::default() };
        let ini = Ini::load_from_str_opt(text.trim_start_matches('\u{FEFF}'), option);
        let ini = ini.map_err(|cause| format!("line {}: {}", cause.line, cause.msg))?;
        let section = ini.section(Some(&self.section));
        let section = section.ok_or_else(|| format!("it has no section [{}]", self.section))?;
        let has_rule = given(&self.key).or(given(&self.pattern)).is_some() || self.toplevel;
        // Of two lines for one setting, the last counts.
        for (name, value) in section.iter().rev() {
            let unquoted =
                |mark| value.strip_prefix(mark)?.strip_suffix(mark).filter(|it| !it.contains(mark));
            let value = ['"', '\'', '`'].into_iter().find_map(unquoted).unwrap_or(value);
            match &*name.to_ascii_lowercase() {
                "key" | "pattern" | "toplevel" if has_rule => {}
                "file" => _ = self.file.get_or_insert(value.into()),
                "key" => _ = self.key.get_or_insert(value.into()),
                "pattern" => _ = self.pattern.get_or_insert(value.into()),
                "toplevel" => self.toplevel = switch(value).ok_or("toplevel is true or false")?,
                "db" => _ = self.db.get_or_insert(value.into()),
                "addr" => _ = self.addr.get_or_insert(value.into()),
                "log" => _ = self.log.get_or_insert(value.into()),
                "batch" => {}
                _ => output::warn(&format!("{path:?}: there is no setting {name:?}")),
            }
        }
        Ok(())
    }
}

/// microblob takes an empty setting for none.
fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !text.is_empty())
}

fn switch(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "off" | "0" | "" => Some(false),
        _ => None,
    }
}

fn open_with_progress(setup: Setup) -> Result<Catalog, Error> {
    let bar = Mutex::new(ProgressBar::hidden());
    Catalog::open(setup, &|report| {
        let mut bar = bar.lock().expect("no report panics");
        match report {
            Report::Note(note) => bar.suspend(|| output::warn(note)),
            Report::Stage(doing, total) => {
                bar.finish_and_clear();
                *bar = progress::share(doing, total);
            }
            Report::Progress(done) => bar.set_position(done),
        }
    })
}

fn usage(message: impl ToString) -> Failure {
    Failure::new(Code::Usage, message)
}

fn failure(file: &Path, error: Error) -> Failure {
    match error {
        Error::Index(cause) => cause.into(),
        Error::Io(cause) if cause.kind() == ErrorKind::StorageFull => {
            Failure::new(Code::NoSpace, cause)
        }
        _ => Failure::new(Code::BadInput, format!("{file:?}: {error}")),
    }
}
