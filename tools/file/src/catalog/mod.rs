//! A file and its index, kept in step.

mod indexing;
mod update;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use neap::Options;
use parking_lot::Mutex;

use crate::cluster::Cluster;
use crate::index::{Index, State};
use crate::records::Layout;
use crate::source::{Block, Source, Text, Watch};
use crate::{Error, KeyRule, Result};
use indexing::Verdict;

pub struct Setup {
    pub file: PathBuf,
    /// By default it is beside the file, under a name that the rule gives.
    pub index: Option<PathBuf>,
    /// `None` for an archive.
    pub rule: Option<KeyRule>,
    pub skips_keyless: bool,
    pub options: Options,
}

/// What a catalog says while it opens.
pub enum Report<'a> {
    Note(&'a str),
    /// A stage begins, which has this much to do.
    Stage(&'static str, u64),
    Progress(u64),
}

type Reporter<'a> = &'a (dyn Fn(Report<'_>) + Sync);

pub struct Catalog {
    pub(crate) path: PathBuf,
    pub(crate) index_path: PathBuf,
    pub(crate) source: Source,
    pub(crate) layout: Layout,
    pub(crate) index: Index,
    pub(crate) cluster: Option<Cluster>,
    /// The state's, which does not change once the catalog is open.
    id: u64,
    skips_keyless: bool,
    /// As it is committed. Whoever changes the file or the index holds this lock.
    state: Mutex<State>,
    count: AtomicU64,
    watch: Watch,
}

impl Catalog {
    /// Returns once the index has all of the file. A missing file of lines is made.
    pub fn open(setup: Setup, report: Reporter<'_>) -> Result<Self> {
        let Setup { file: path, index, rule, skips_keyless, options } = setup;
        if rule.is_some() && !path.try_exists()? {
            create(&path)?;
            report(Report::Note(&format!("There was no {path:?}, so it was made empty.")));
        }
        let source = Source::open(&path)?;
        let layout = Layout::recognize(&source, rule)?;
        let cluster =
            matches!(layout, Layout::Summary).then(|| Cluster::beside(&path)).transpose()?;
        let index_path = index_path(&path, &layout, index);
        let is_new = !index_path.try_exists()?;
        if let Some(parent) = index_path.parent() {
            fs::create_dir_all(parent)?;
        }
        let index = Index::open(&index_path, options)?;
        let (id, state, count, watch) = Default::default();
        let mut catalog = Self {
            path,
            index_path,
            source,
            layout,
            index,
            cluster,
            id,
            skips_keyless,
            state,
            count,
            watch,
        };
        let outcome = catalog.prepare(report);
        // The wrong file or field should leave nothing behind.
        if outcome.is_err() && is_new && catalog.state.get_mut().next.offset == 0 {
            let _ = catalog.close();
            let _ = fs::remove_dir_all(&catalog.index_path);
        }
        catalog.id = catalog.state.get_mut().id;
        outcome.map(|()| catalog)
    }

    fn prepare(&self, report: Reporter<'_>) -> Result {
        let (state, rule) = (&mut *self.state.lock(), self.layout.to_string());
        if let Some(kept) = self.index.state()? {
            *state = kept;
            self.settle_intent(state, report)?;
            let why = if state.rule != rule {
                format!("The index is by {}", state.rule)
            } else if let Verdict::Outdated = self.catch_up(state, report)? {
                "The file has changed since it was indexed".into()
            } else {
                return self.check_summary();
            };
            report(Report::Note(&format!("{why}, so indexing starts again.")));
        }
        *state = self.index.clear(rule)?;
        match self.catch_up(state, report)? {
            Verdict::Current => self.check_summary(),
            Verdict::Outdated => Err(Error::input("it was changed while it was being indexed")),
        }
    }

    fn check_summary(&self) -> Result {
        self.cluster.as_ref().map_or(Ok(()), |_| Cluster::check_order(&self.index.keys))
    }

    /// Lets readers know of a state that is complete.
    fn publish(&self, state: &State) -> Result {
        self.count.store(state.keys, Relaxed);
        Ok(self.watch.reset(&self.source, state.stamp, state.digest.len)?)
    }

    /// How many distinct keys there are.
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub fn index_path(&self) -> &Path {
        &self.index_path
    }

    pub fn metrics(&self) -> Result<neap::Collector> {
        Ok(self.index.db.metrics()?)
    }

    pub fn close(&self) -> Result {
        Ok(self.index.db.close()?)
    }

    /// Fails if the file no longer holds what was indexed.
    pub(crate) fn check(&self) -> Result {
        self.watch.check(&self.source)
    }

    /// While this is the same, so is the text at each place.
    pub(crate) fn edition(&self) -> u64 {
        self.id ^ self.watch.doubt()
    }

    /// The text from `offset` on.
    pub(crate) fn text(&self, offset: u64) -> Result<Text> {
        Ok(self.source.text(self.block_at(offset)?, offset)?)
    }

    fn block_at(&self, offset: u64) -> Result<Block> {
        self.source.codec.map_or(Ok(Block::default()), |_| self.index.block_at(offset))
    }
}

/// Makes an empty file whose name is on the disk, so that an update of it is durable.
fn create(path: &Path) -> io::Result<()> {
    match File::create_new(path) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
        file => file?.sync_all().and_then(|()| File::open(path.with_file_name("."))?.sync_all()),
    }
}

fn index_path(file: &Path, layout: &Layout, given: Option<PathBuf>) -> PathBuf {
    match given {
        // That is microblob's LevelDB, which is left as it is.
        Some(path) if path.join("CURRENT").is_file() => path.join("neap"),
        Some(path) => path,
        None => {
            let mut name = OsString::from(file);
            name.push(format!(".{:08x}.neap", crc32fast::hash(layout.to_string().as_bytes())));
            name.into()
        }
    }
}
