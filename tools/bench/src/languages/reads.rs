//! Gets and scans. Every language reads the same files, so their layout favours none.

use anyhow::Result;

use super::program::Program;
use super::{Contest, Entrant, record};
use crate::engines::EngineName;
use crate::figures::{Figure, Figures};
use crate::files;
use crate::load::Measure;
use crate::trial::WARM_READ_BYTES;

/// These fill the page tables and the engines' caches, and let the JIT compiler finish.
const UNTIMED_ROUNDS: usize = 15;
const TIMED_ROUNDS: usize = 25;
/// RocksDB's turns have this much less to do, so that they take about as long.
const PEER_DIVISOR: usize = 8;

pub fn run(contest: &Contest, runs: usize, figures: &mut Figures) -> Result<()> {
    // Neap's files come last, to be the least likely to leave the page cache.
    for engine in [EngineName::Rocksdb, EngineName::Neap] {
        if let Some(&writer) = contest.entrants.iter().find(|it| it.engine == engine) {
            let mut writer = contest.start(writer)?;
            writer.tell("open")?;
            writer.work("put", &contest.table.fill(usize::MAX))?;
            writer.tell("settle")?;
            writer.finish()?;
        }
    }
    let rounds = UNTIMED_ROUNDS + TIMED_ROUNDS;
    for run in 0..runs {
        let mut programs = contest.start_all(run)?;
        files::warm(contest.dir)?;
        programs.iter_mut().try_for_each(|program| program.tell("open-read-only"))?;
        for round in 0..rounds {
            let turn = |entrant, program: &mut _, draw| turn(contest, entrant, program, draw);
            let taken = contest.round(run * rounds + round, &mut programs, turn)?;
            if round >= UNTIMED_ROUNDS {
                record(taken, figures);
            }
        }
        programs.into_iter().try_for_each(Program::finish)?;
    }
    Ok(())
}

fn turn(contest: &Contest, entrant: Entrant, program: &mut Program, draw: u64) -> Result<Figure> {
    let divisor = if entrant.engine == EngineName::Neap { 1 } else { PEER_DIVISOR };
    let work = match entrant.measure {
        Measure::Scan => contest.table.scans(draw, divisor),
        _ => contest.table.gets(draw, divisor),
    };
    let figure = program.rate(&work, |program| program.work(entrant.task.verb, &work))?;
    Ok(Figure { spoiled: figure.read_bytes > WARM_READ_BYTES, ..figure })
}
