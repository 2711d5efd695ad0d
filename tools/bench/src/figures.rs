//! Measured figures, their units and their medians.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Error, Result, bail};

use crate::engines::EngineName;

const MIB: f64 = (1 << 20) as f64;

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    PerSecond,
    BytesPerSecond,
    Ratio,
    Seconds,
    Bytes,
}

impl Unit {
    /// Whether more is better.
    pub fn is_rate(self) -> bool {
        matches!(self, Self::PerSecond | Self::BytesPerSecond)
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::PerSecond if value >= 1e6 => format!("{:.2}M/s", value / 1e6),
            Self::PerSecond if value >= 1e3 => format!("{:.1}k/s", value / 1e3),
            Self::PerSecond if value < 100.0 => format!("{value:.1}/s"),
            Self::PerSecond => format!("{value:.0}/s"),
            Self::BytesPerSecond => format!("{:.0} MiB/s", value / MIB),
            Self::Ratio => format!("{value:.2}"),
            Self::Seconds if value >= 1.0 => format!("{value:.2} s"),
            Self::Seconds if value >= 1e-3 => format!("{:.1} ms", value * 1e3),
            Self::Seconds if value < 1e-5 => format!("{:.2} µs", value * 1e6),
            Self::Seconds => format!("{:.1} µs", value * 1e6),
            Self::Bytes => format!("{:.0} MiB", value / MIB),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Figure {
    pub value: f64,
    /// What the phase read from the disk.
    pub read_bytes: u64,
    /// A warm phase that read the disk on every attempt.
    pub spoiled: bool,
}

/// The form in which a child process hands a figure back.
impl Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {} {}", self.value, self.read_bytes, self.spoiled)
    }
}

impl FromStr for Figure {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        let [value, read_bytes, spoiled] = line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("`{line}` is not a figure");
        };
        Ok(Self {
            value: value.parse()?,
            read_bytes: read_bytes.parse()?,
            spoiled: spoiled.parse()?,
        })
    }
}

/// Every run's figure for each row and engine; `None` for a run that failed.
#[derive(Default)]
pub struct Figures(Vec<(&'static str, EngineName, Option<Figure>)>);

impl Figures {
    pub fn add(&mut self, row: &'static str, engine: EngineName, figure: Option<Figure>) {
        self.0.push((row, engine, figure));
    }

    pub fn has(&self, row: &str) -> bool {
        self.0.iter().any(|run| run.0 == row)
    }

    pub fn failed(&self, row: &str, engine: EngineName) -> bool {
        self.runs(row, engine).any(|figure| figure.is_none())
    }

    pub fn median(&self, row: &str, engine: EngineName) -> Option<Figure> {
        middle(&sorted(self.runs(row, engine))?)
    }

    /// Neap's figure in one row over that in another, for each round that both took part in. They
    /// are sorted, and count as runs do for a median.
    pub fn ratios(&self, row: &str, other: &str) -> Option<Vec<Figure>> {
        let rounds = self.runs(row, EngineName::Neap).zip(self.runs(other, EngineName::Neap));
        sorted(rounds.map(|(own, other)| {
            let (own, other) = (own?, other?);
            let spoiled = own.spoiled || other.spoiled;
            Some(Figure { value: own.value / other.value, spoiled, ..own })
        }))
    }

    fn runs(&self, row: &str, engine: EngineName) -> impl Iterator<Item = Option<Figure>> {
        let runs = self.0.iter().filter(move |run| (run.0, run.1) == (row, engine));
        runs.map(|run| run.2)
    }
}

/// Spoiled runs count only when there are no others, and one failure voids them all.
fn sorted(runs: impl Iterator<Item = Option<Figure>>) -> Option<Vec<Figure>> {
    let mut runs: Vec<Figure> = runs.collect::<Option<_>>()?;
    if runs.iter().any(|run| !run.spoiled) {
        runs.retain(|run| !run.spoiled);
    }
    runs.sort_by(|a, b| a.value.total_cmp(&b.value));
    Some(runs)
}

pub fn middle(sorted: &[Figure]) -> Option<Figure> {
    let upper = *sorted.get(sorted.len() / 2)?;
    let lower = sorted[(sorted.len() - 1) / 2];
    Some(Figure { value: lower.value.midpoint(upper.value), ..upper })
}

/// Bounds that hold the true median 19 times in 20, whatever the distribution: the number of
/// figures below it is binomial, with a deviation of half the root of their count.
pub fn median_bounds(sorted: &[Figure]) -> (f64, f64) {
    let count = sorted.len() as f64;
    let outside = (count / 2.0 - count.sqrt() - 0.5) as usize;
    (sorted[outside].value, sorted[sorted.len() - 1 - outside].value)
}
