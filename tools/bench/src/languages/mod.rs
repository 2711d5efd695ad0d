//! Compares the bindings. A small program in each language obeys the same commands, in turns that
//! are short and shuffled, so that the machine's moods fall on all alike.

mod program;
mod reads;
pub mod rows;
mod table;
mod writes;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::dataset::mix;
use crate::engines::EngineName;
use crate::figures::{Figure, Figures};
use crate::load::Measure;
use crate::rows::Row;
use crate::{child, files};
pub use program::{CHECKOUT, build, make};
use program::{Language, Program};
use table::Table;

/// What a row has a program do.
#[derive(Clone, Copy, PartialEq)]
pub struct Task {
    language: Language,
    verb: &'static str,
    /// Whether rocksdbjni does it too.
    pub against_peer: bool,
}

/// One row on one engine.
#[derive(Clone, Copy)]
struct Entrant {
    row: &'static str,
    task: Task,
    measure: Measure,
    engine: EngineName,
}

/// Entrants that take turns on one table.
struct Contest<'a> {
    entrants: Vec<Entrant>,
    table: Table,
    dir: &'a Path,
}

/// Measures rows that share a load, and either all write or all read.
pub fn measure(
    rows: &[Row],
    engines: &[EngineName],
    options: &crate::Options,
    figures: &mut Figures,
) -> Result<()> {
    let mut entrants = Vec::new();
    for row in rows {
        let task = row.task.context("not a language's row")?;
        let engines = engines.iter().filter(|&&engine| row.runs_on(engine));
        let (row, measure) = (row.name, row.measure);
        entrants.extend(engines.map(|&engine| Entrant { row, task, measure, engine }));
    }
    if entrants.is_empty() {
        return Ok(());
    }
    let dir = files::scratch(&options.dir)?;
    let table = Table::write(dir.path(), rows[0].load.dataset, options.scale)?;
    let contest = Contest { entrants, table, dir: dir.path() };
    let run = if rows[0].measure == Measure::Fill { writes::run } else { reads::run };
    run(&contest, options.runs.get(), figures).inspect_err(|_| {
        contest.entrants.iter().for_each(|it| figures.add(it.row, it.engine, None));
    })
}

impl Contest<'_> {
    fn database(&self, engine: EngineName) -> PathBuf {
        self.dir.join(engine.to_string())
    }

    fn start(&self, entrant: Entrant) -> Result<Program> {
        let Entrant { task, engine, .. } = entrant;
        Program::start(task.language, engine, &self.table, &self.database(engine))
    }

    /// A process for each entrant. Each run has its own, with their own luck in the layout of
    /// memory and in what the JIT compiler makes.
    fn start_all(&self, run: usize) -> Result<Vec<Program>> {
        eprintln!(
            "{:32}and {} more, run {}",
            self.entrants[0].row,
            self.entrants.len() - 1,
            run + 1
        );
        self.entrants.iter().map(|&entrant| self.start(entrant)).collect()
    }

    /// Gives each entrant a turn, in an order that depends on the round's number. Each turn also
    /// gets a random number of its own.
    fn round(
        &self,
        number: usize,
        programs: &mut [Program],
        mut turn: impl FnMut(Entrant, &mut Program, u64) -> Result<Figure>,
    ) -> Result<Vec<(Entrant, Figure)>> {
        let draws = ((number * programs.len()) as u64..).map(mix);
        let mut turns: Vec<_> = draws.zip(self.entrants.iter().zip(programs)).collect();
        turns.sort_by_key(|(draw, _)| *draw);
        let take = |(draw, (&entrant, program)): (u64, (&Entrant, _))| {
            ensure!(!child::interrupted(), "interrupted");
            let figure = turn(entrant, program, mix(draw));
            Ok((entrant, figure.with_context(|| format!("{} on {}", entrant.row, entrant.engine))?))
        };
        turns.into_iter().map(take).collect()
    }
}

fn record(round: Vec<(Entrant, Figure)>, figures: &mut Figures) {
    for (entrant, figure) in round {
        figures.add(entrant.row, entrant.engine, Some(figure));
    }
}
