//! A run's results: judged row by row, then shown, kept and drawn.

mod archive;
mod chart;
mod table;

use clap::ValueEnum;

use crate::engines::EngineName;
use crate::figures::Figures;
use crate::rows::Row;
use crate::target::{self, Lead, Outcome, Target};
pub use archive::Archive;
pub use table::markdown;

/// In the place of what was not measured.
const BLANK: &str = "-";
const MET: &str = "met";
const NOT_WARM: &str = "not warm";

/// A row as it was judged. Ratios hold only within a run, so a kept line is never judged again.
#[derive(Clone)]
pub struct Line {
    row: String,
    runs: usize,
    /// A median for each engine that there is.
    cells: Vec<String>,
    target: String,
    reached: String,
    verdict: String,
    /// For a rate whose target names a peer.
    bar: Option<Lead>,
}

impl Line {
    pub fn new(row: &Row, figures: &Figures, runs: usize) -> Self {
        let (unit, outcome) = (row.measure.unit(), target::judge(row, figures));
        let engines = EngineName::value_variants().iter();
        Self {
            row: row.name.to_string(),
            runs,
            cells: engines.map(|&engine| cell(row, engine, figures)).collect(),
            target: row.target.describe(unit),
            reached: outcome.as_ref().map_or(BLANK, |it| &it.reached).to_string(),
            verdict: verdict(outcome.as_ref()).to_string(),
            bar: outcome.and_then(|it| it.lead).filter(|_| unit.is_rate()),
        }
    }

    fn has_target(&self) -> bool {
        self.target != Target::UNSET
    }
}

fn verdict(outcome: Option<&Outcome>) -> &'static str {
    match outcome {
        None => "not judged",
        Some(Outcome { sound: false, .. }) => NOT_WARM,
        Some(Outcome { met: true, .. }) => MET,
        Some(Outcome { met: false, .. }) => "short",
    }
}

fn cell(row: &Row, engine: EngineName, figures: &Figures) -> String {
    match figures.median(row.name, engine) {
        Some(figure) => {
            row.measure.unit().show(figure.value) + if figure.spoiled { "*" } else { "" }
        }
        None if figures.failed(row.name, engine) => "failed".to_string(),
        None => BLANK.to_string(),
    }
}
