//! Trials that have a course of their own, and need calls that not every engine has.

mod counters;
mod epochs;
mod expiry;
mod sparse;
mod upkeep;

use anyhow::{Context, Result, ensure};

use crate::engines::{EngineName, Extended, Neap, Rocksdb};
use crate::figures::Figure;
use crate::trial::{Measure, Trial};

/// Every figure that a scenario gives, whether or not it was asked for.
type Taken = Vec<(Measure, Figure)>;

#[derive(Clone, Copy, PartialEq)]
pub enum Scenario {
    Counters,
    Epochs { long_lived_percent: u64, idle: bool },
    Sparse,
    Expiry,
    Upkeep,
}

impl Scenario {
    pub fn runs_on(self, engine: EngineName) -> bool {
        engine == EngineName::Neap || (engine == EngineName::Rocksdb && self != Self::Expiry)
    }

    /// Returns a figure for each measure.
    pub fn run(
        self,
        engine: EngineName,
        trial: &Trial,
        measures: &[Measure],
    ) -> Result<Vec<Figure>> {
        ensure!(self.runs_on(engine), "{engine} does not run this scenario");
        let taken = match engine {
            EngineName::Rocksdb => self.run_on::<Rocksdb<false>>(trial)?,
            _ => self.run_on::<Neap>(trial)?,
        };
        let figure = |measure| taken.iter().find(|it| it.0 == measure).map(|it| it.1);
        let figures: Option<_> = measures.iter().copied().map(figure).collect();
        figures.context("the scenario does not take that measure")
    }

    fn run_on<E: Extended>(self, trial: &Trial) -> Result<Taken> {
        match self {
            Self::Counters => counters::run::<E>(trial),
            Self::Epochs { long_lived_percent, idle } => {
                epochs::run::<E>(trial, long_lived_percent, idle)
            }
            Self::Sparse => sparse::run::<E>(trial),
            Self::Expiry => expiry::run(trial),
            Self::Upkeep => upkeep::run::<E>(trial),
        }
    }
}
