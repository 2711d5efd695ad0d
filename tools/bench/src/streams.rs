//! The `streams/` rows: the Kafka Streams store beside Kafka's own, each run by a Java program.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::dataset::{Dataset, KeyShape};
use crate::engines::EngineName;
use crate::figures::{Figure, Unit};
use crate::languages::{self, CHECKOUT};
use crate::load::{Load, Measure};
use crate::rows::Row;
use crate::scenarios::Scenario;
use crate::target::Target;
use crate::trial::Trial;

const STATES: [(&str, u64); 2] = [("small", 100_000), ("large", 5_000_000)];
const VALUE_BYTES: usize = 100;
/// The program prints a line for each of these: its name, then a number for each statistic.
const WORKS: [&str; 5] = ["restore", "aggregate", "get", "range", "transact"];
const STATISTICS: [&str; 4] = [RATE, "p50", "p99", "p99.9"];
const RATE: &str = "rate";
const LEAD: Target = Target::Times(2.0, EngineName::Rocksdb);

/// One number of the program's output.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reading {
    work: &'static str,
    statistic: &'static str,
}

impl Reading {
    pub fn unit(self) -> Unit {
        if self.statistic == RATE { Unit::PerSecond } else { Unit::Seconds }
    }

    fn all() -> impl Iterator<Item = Self> {
        WORKS.into_iter().flat_map(|work| STATISTICS.map(|statistic| Self { work, statistic }))
    }
}

pub fn rows() -> impl Iterator<Item = Row> {
    STATES.into_iter().flat_map(|(state, keys)| {
        let dataset = Dataset { keys, value_bytes: VALUE_BYTES, shape: KeyShape::Text };
        let load = Load { threads: 1, scenario: Some(Scenario::Streams), ..Load::of(dataset) };
        Reading::all().map(move |reading| Row {
            name: format!("streams/{state}/{}-{}", reading.work, reading.statistic).leak(),
            load,
            measure: Measure::Streams(reading),
            target: if reading.statistic == RATE { LEAD } else { Target::Unset },
            task: None,
        })
    })
}

/// Builds the program if any row needs it, on this checkout's release library.
pub fn build(rows: &[Row]) -> Result<()> {
    if rows.iter().any(|row| row.load.scenario == Some(Scenario::Streams)) {
        languages::make("tools/bench/streams/rules.mk", &["bench-streams".to_string()])?;
    }
    Ok(())
}

pub fn run(engine: EngineName, trial: &Trial) -> Result<Vec<(Measure, Figure)>> {
    let Dataset { keys, value_bytes, .. } = trial.load.dataset;
    let mut program = Command::new(format!("{CHECKOUT}/target/c/release/bench/streams/launch"));
    program.arg(engine.to_string().to_lowercase()).arg(trial.dir);
    program.args([keys.to_string(), value_bytes.to_string(), trial.scale.to_string()]);
    let output = program.stderr(Stdio::inherit()).output().context("starting the program")?;
    ensure!(output.status.success(), "the program ended with {}", output.status);

    let mut taken = Vec::new();
    for (work, line) in WORKS.into_iter().zip(str::from_utf8(&output.stdout)?.lines()) {
        let numbers = line.strip_prefix(work).with_context(|| format!("`{line}` is not {work}"))?;
        for (statistic, number) in STATISTICS.into_iter().zip(numbers.split_whitespace()) {
            let figure = Figure { value: number.parse()?, read_bytes: 0, spoiled: false };
            taken.push((Measure::Streams(Reading { work, statistic }), figure));
        }
    }
    Ok(taken)
}
