//! Both ends of running a trial in a child process: this program again, under a hidden command.

use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};

use crate::engines::{self, Engine, EngineName};
use crate::figures::Figure;
use crate::files;
use crate::rows::{self, Row};
use crate::trial::{Measure, Trial};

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
        let trial = Trial::new(&self.dir, rows.first().context("no rows")?.load, self.scale);
        let figures = match (trial.load.scenario, self.engine) {
            (Some(scenario), engine) => scenario.run(engine, &trial, &measures),
            (None, EngineName::Neap) => self.run_on::<engines::Neap>(&trial, &measures),
            (None, EngineName::Rocksdb) => {
                self.run_on::<engines::Rocksdb<false>>(&trial, &measures)
            }
            (None, EngineName::Blobdb) => self.run_on::<engines::Rocksdb<true>>(&trial, &measures),
            (None, EngineName::Lmdb) => self.run_on::<engines::Lmdb>(&trial, &measures),
            (None, EngineName::Fjall) => self.run_on::<engines::Fjall>(&trial, &measures),
        };
        figures?.iter().for_each(|figure| println!("{figure}"));
        Ok(())
    }

    fn run_on<E: Engine>(&self, trial: &Trial, measures: &[Measure]) -> Result<Vec<Figure>> {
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
