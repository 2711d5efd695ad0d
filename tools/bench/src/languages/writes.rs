//! Puts and batches. Each turn fills a new database, which is then checked and removed.

use std::fs;
use std::hint::black_box;

use anyhow::Result;

use super::program::Program;
use super::{Contest, Entrant, record};
use crate::figures::{Figure, Figures};
use crate::files;

/// Enough for the JIT compiler to finish.
const UNTIMED_KEYS: usize = 100_000;
const SHORT_FILL_ROUNDS: usize = 9;

pub fn run(contest: &Contest, runs: usize, figures: &mut Figures) -> Result<()> {
    // Only a whole fill shows the peer's flushes and compactions, and it takes many seconds.
    let rounds = if contest.entrants[0].task.against_peer { 1 } else { SHORT_FILL_ROUNDS };
    for run in 0..runs {
        let mut programs = contest.start_all(run)?;
        for round in 0..=rounds {
            let max_keys = if round == 0 { UNTIMED_KEYS } else { usize::MAX };
            let turn = |entrant, program: &mut _, _| turn(contest, entrant, program, max_keys);
            let taken = contest.round(run * (rounds + 1) + round, &mut programs, turn)?;
            if round > 0 {
                record(taken, figures);
            }
        }
    }
    Ok(())
}

fn turn(
    contest: &Contest,
    entrant: Entrant,
    program: &mut Program,
    max_keys: usize,
) -> Result<Figure> {
    let fill = contest.table.fill(max_keys);
    files::sync_file_system(contest.dir)?;
    program.tell("open")?;
    recycle_memory(2 * fill.operations * contest.table.entry_bytes());
    let figure = program.rate(&fill, |program| {
        program.work(entrant.task.verb, &fill)?;
        program.tell("sync")
    })?;
    program.work("get", &contest.table.check_of(&fill))?;
    program.tell("close")?;
    fs::remove_dir_all(contest.database(entrant.engine))?;
    Ok(figure)
}

/// A virtual machine's first touch of a page can cost more than all else in a fill. This pays it
/// beforehand, since the kernel hands out first the pages that were freed last.
fn recycle_memory(bytes: usize) {
    black_box(vec![1_u8; bytes]);
}
