//! Both ends of running a trial in a child process: this program again, under a hidden command.

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail, ensure};

use crate::engines::{self, Engine, EngineName};
use crate::entries::{Entries, LONG_KEY_WORDS, Plain, SHORT_KEY_WORDS, Varied};
use crate::figures::Figure;
use crate::files;
use crate::load::{Load, Measure};
use crate::rows::{self, Row};
use crate::trial::Trial;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Job {
    engine: EngineName,
    dir: PathBuf,
    scale: f64,
    /// Rows that share a load, sorted by measure.
    rows: Vec<String>,
    #[arg(long)]
    die: bool,
}

impl Job {
    /// The child's end: prints a figure for each row.
    pub fn run(&self) -> Result<()> {
        let all = rows::all();
        let find = |name| all.iter().find(|row| row.name == name);
        let rows: Option<Vec<_>> = self.rows.iter().map(find).collect();
        let rows = rows.context("unknown row")?;
        let measures: Vec<_> = rows.iter().map(|row| row.measure).collect();
        let mut load = rows.first().context("no rows")?.load;
        load.dataset = load.dataset.scaled(self.scale);
        let dataset = load.dataset;
        let figures = match (load.scenario, load.variation) {
            (Some(scenario), _) => {
                let trial = Trial::new(&self.dir, load, self.scale, Plain::new(dataset));
                scenario.run(self.engine, &trial, &measures)
            }
            (None, None) => self.run_with(load, Plain::new(dataset), &measures),
            (None, Some(it)) if it.max_key_bytes() <= SHORT_KEY_WORDS * 8 => {
                self.run_with(load, Varied::<SHORT_KEY_WORDS>::new(dataset, it), &measures)
            }
            (None, Some(it)) => {
                self.run_with(load, Varied::<LONG_KEY_WORDS>::new(dataset, it), &measures)
            }
        };
        figures?.iter().for_each(|figure| println!("{figure}"));
        Ok(())
    }

    fn run_with(
        &self,
        load: Load,
        entries: impl Entries,
        measures: &[Measure],
    ) -> Result<Vec<Figure>> {
        let trial = Trial::new(&self.dir, load, self.scale, entries);
        match self.engine {
            EngineName::Neap => self.run_on::<engines::Neap>(&trial, measures),
            EngineName::Rocksdb => self.run_on::<engines::Rocksdb<false>>(&trial, measures),
            EngineName::Blobdb => self.run_on::<engines::Rocksdb<true>>(&trial, measures),
            EngineName::Lmdb => self.run_on::<engines::Lmdb>(&trial, measures),
            EngineName::Fjall => self.run_on::<engines::Fjall>(&trial, measures),
            EngineName::Nginx | EngineName::Sqlite | EngineName::Etcd => {
                bail!("it runs only its own scenarios")
            }
        }
    }

    fn run_on<E: Engine>(
        &self,
        trial: &Trial<impl Entries>,
        measures: &[Measure],
    ) -> Result<Vec<Figure>> {
        if self.die {
            trial.fill_and_die::<E>()?;
        }
        trial.run::<E>(measures)
    }
}

/// The parent's end: measures rows that share a load, in a folder that is then removed.
pub fn measure(engine: EngineName, rows: &[Row], parent: &Path, scale: f64) -> Result<Vec<Figure>> {
    let dir = files::scratch(parent)?;
    let run = |flags: &[&str]| -> Result<Output> {
        let mut child = Command::new(env::current_exe()?);
        child.args(["job", &engine.to_string().to_lowercase()]);
        child.arg(dir.path()).arg(scale.to_string());
        child.args(rows.iter().map(|row| row.name)).args(flags);
        Ok(child.stderr(Stdio::inherit()).output()?)
    };

    if rows[0].load.killed {
        let status = run(&["--die"])?.status;
        ensure!(status.signal() == Some(libc::SIGKILL), "the writer ended with {status}");
    }
    let Output { status, stdout, .. } = run(&[])?;
    ensure!(status.success(), "the trial ended with {status}");
    let figures: Vec<_> =
        str::from_utf8(&stdout)?.lines().map(str::parse).collect::<Result<_>>()?;
    ensure!(figures.len() == rows.len(), "the trial left out a figure");
    Ok(figures)
}

/// Lets Ctrl-C end only a child, so that this process lives to remove its data.
pub fn outlive_interrupts() {
    extern "C" fn note(_signal: i32) {
        INTERRUPTED.store(true, Relaxed);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe { libc::signal(libc::SIGINT, note as *const () as libc::sighandler_t) };
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}
