//! Trials that have a course of their own, and need calls that not every engine has.

mod cluster;
mod counters;
mod crowded;
mod epochs;
mod expiry;
mod feed;
mod loading;
mod ranges;
mod serving;
mod spaces;
mod sparse;
mod tables;
mod tiny;
mod unsettled;
mod upkeep;

use anyhow::{Context, Result, bail, ensure};

use crate::engines::{Client, Engine, EngineName, Extended, Lmdb, Neap, Rocksdb, Versatile};
use crate::figures::Figure;
use crate::load::Measure;
use crate::trial::Trial;
pub use serving::Served;
pub use tables::TableWork;

/// Every figure that a scenario gives, whether or not it was asked for.
type Taken = Vec<(Measure, Figure)>;

#[derive(Clone, Copy, PartialEq)]
pub enum Scenario {
    Counters,
    Epochs { long_lived_percent: u64, idle: bool },
    Sparse,
    Expiry,
    Upkeep,
    Feed,
    Swaps,
    Spaces,
    Ranges,
    Tiny,
    Crowded,
    Streams,
    Cluster,
    Loading,
    Serving(Served),
    Table(TableWork),
    Unsettled { scans: bool, writing: bool },
}

impl Scenario {
    pub fn runs_on(self, engine: EngineName) -> bool {
        match engine {
            EngineName::Neap => true,
            EngineName::Nginx => self == Self::Serving(Served::RandomKeys),
            EngineName::Sqlite => self == Self::Table(TableWork::Calls),
            EngineName::Etcd => self == Self::Cluster,
            EngineName::Rocksdb => {
                !matches!(self, Self::Expiry | Self::Cluster | Self::Serving(_) | Self::Table(_))
            }
            EngineName::Lmdb => matches!(
                self,
                Self::Swaps
                    | Self::Crowded
                    | Self::Spaces
                    | Self::Ranges
                    | Self::Tiny
                    | Self::Unsettled { .. }
            ),
            EngineName::Blobdb | EngineName::Fjall => false,
        }
    }

    /// Returns a figure for each measure.
    pub fn run(
        self,
        engine: EngineName,
        trial: &Trial,
        measures: &[Measure],
    ) -> Result<Vec<Figure>> {
        ensure!(self.runs_on(engine), "{engine} does not run this scenario");
        let taken = match (self, engine) {
            (Self::Streams, _) => crate::streams::run(engine, trial)?,
            (Self::Cluster, _) => cluster::run(engine, trial)?,
            (Self::Loading, _) => loading::run(engine, trial)?,
            (Self::Table(work), _) => tables::run(work, engine, trial)?,
            (Self::Serving(_), EngineName::Nginx) => serving::by_nginx(trial)?,
            (Self::Serving(served), _) => serving::by_neap(served, trial)?,
            (_, EngineName::Rocksdb) => self.run_on::<Rocksdb<false>>(trial)?,
            (_, EngineName::Lmdb) => self.run_on_any::<Lmdb>(trial)?,
            _ => self.run_on::<Neap>(trial)?,
        };
        let figure = |measure| taken.iter().find(|it| it.0 == measure).map(|it| it.1);
        let figures: Option<_> = measures.iter().copied().map(figure).collect();
        figures.context("the scenario does not take that measure")
    }

    fn run_on<E: Extended>(self, trial: &Trial) -> Result<Taken> {
        match self {
            Self::Counters => counters::by_merges::<E>(trial),
            Self::Epochs { long_lived_percent, idle } => {
                epochs::run::<E>(trial, long_lived_percent, idle)
            }
            Self::Sparse => sparse::run::<E>(trial),
            Self::Expiry => expiry::run(trial),
            Self::Upkeep => upkeep::run::<E>(trial),
            Self::Feed => feed::run::<E>(trial),
            _ => self.run_on_any::<E>(trial),
        }
    }

    fn run_on_any<E: Versatile>(self, trial: &Trial) -> Result<Taken> {
        match self {
            Self::Swaps => counters::by_swaps::<E>(trial),
            Self::Spaces => spaces::run::<E>(trial),
            Self::Ranges => ranges::run::<E>(trial),
            Self::Crowded => crowded::run::<E>(trial),
            Self::Tiny => tiny::run::<E>(trial),
            Self::Unsettled { scans, writing } => unsettled::run::<E>(trial, scans, writing),
            _ => bail!("the engine lacks this scenario's calls"),
        }
    }
}

fn check_count(db: &impl Engine, survivors: u64) -> Result<()> {
    let left = db.client()?.count()?;
    ensure!(left == survivors, "a scan gave {left} keys, and {survivors} are left");
    Ok(())
}
