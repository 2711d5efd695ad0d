//! Measures Neap beside its peers, and holds the figures against Neap's targets.

mod child;
mod crew;
mod dataset;
mod engines;
mod entries;
mod figures;
mod files;
mod languages;
mod load;
mod process;
mod report;
mod rows;
mod scenarios;
mod soak;
mod streams;
mod target;
mod trial;
mod workloads;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand, ValueEnum};

use engines::EngineName;
use figures::{Figures, Unit};
use load::Measure;
use report::{Archive, Line};
use rows::Row;

/// Measures Neap beside its peers, and holds the figures against Neap's targets.
#[derive(Parser)]
#[command(args_override_self = true, disable_help_subcommand = true)]
struct Options {
    /// Run the rows whose names contain any of these; `wide`, `wide/past-memory`, `cli`, `serve`,
    /// `growth`, `50m` and `lang/64b` rows run only if named. Or `soak`, alone
    #[arg(default_value = "", hide_default_value = true)]
    filters: Vec<String>,
    /// The engines to run, separated by commas [default: all]
    #[arg(short, long, value_delimiter = ',')]
    engines: Vec<EngineName>,
    /// How many alternating runs to take the median of
    #[arg(short, long, default_value = "3")]
    runs: NonZeroUsize,
    /// Shrink key counts and timed phases by this factor, such as 0.01 for a smoke test
    #[arg(short, long, default_value_t = 1.0)]
    scale: f64,
    /// An existing folder to make the scratch databases in
    #[arg(short, long, default_value = ".", hide_default_value = true)]
    dir: PathBuf,
    /// Add the results to those kept in this folder, and write them there as a table and a chart
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Measure nothing, and write the table and the chart of this folder's results again
    #[arg(long, value_name = "DIR", conflicts_with = "out")]
    redraw: Option<PathBuf>,
    /// How long the soak lasts
    #[arg(short, long, default_value = "20")]
    minutes: NonZeroU32,
    /// List every row and its target
    #[arg(short, long)]
    list: bool,
    #[command(subcommand)]
    internal: Option<Internal>,
}

#[derive(Subcommand)]
enum Internal {
    #[command(hide = true)]
    Job(child::Job),
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(Internal::Job(job)) = &options.internal {
        return job.run();
    }
    if options.list {
        for row in rows::all() {
            println!("{:32}{}", row.name, row.target.describe(row.measure.unit()));
        }
        return Ok(());
    }
    if let Some(dir) = &options.redraw {
        return Archive::redraw(dir);
    }
    ensure!(options.scale > 0.0 && options.scale <= 1.0, "--scale must be above 0 and at most 1");
    ensure!(options.dir.is_dir(), "{} is not a folder", options.dir.display());
    child::outlive_interrupts();
    if options.filters.iter().any(|filter| filter == "soak") {
        ensure!(options.filters.len() == 1, "`soak` runs alone, without other filters");
        ensure!(options.out.is_none(), "`soak` has no results for --out");
        return soak::run(&options.dir, options.minutes.get(), options.scale);
    }

    let rows = rows::select(&options.filters)?;
    let mut engines = EngineName::value_variants().to_vec();
    engines.retain(|engine| options.engines.is_empty() || options.engines.contains(engine));
    let mut archive =
        options.out.as_ref().map(|dir| Archive::open(dir, options.scale)).transpose()?;
    languages::build(&rows)?;
    streams::build(&rows)?;

    let (mut figures, mut failures) = (Figures::default(), 0);
    let line = |row, figures: &Figures| Line::new(row, figures, options.runs.get());
    for group in group_by_load(&rows) {
        failures += measure(&group, &engines, &options, &mut figures);
        if child::interrupted() {
            break;
        }
        // After each group, so that a long run that is cut short keeps what it has finished.
        if let Some(archive) = &mut archive {
            let measured = rows.iter().filter(|row| figures.has(row.name));
            archive.add(measured.map(|row| line(row, &figures)).collect())?;
        }
    }

    let lines: Vec<_> = rows.iter().map(|row| line(row, &figures)).collect();
    print!("{}", report::markdown(&lines, options.scale));
    ensure!(!child::interrupted(), "interrupted");
    ensure!(failures == 0, "{failures} trials failed");
    Ok(())
}

/// Engines take turns on the group's load, so that drift in the machine's speed affects them alike.
/// Returns how many trials failed.
fn measure(
    group: &[Row],
    engines: &[EngineName],
    options: &Options,
    figures: &mut Figures,
) -> usize {
    if group[0].task.is_some() {
        return match languages::measure(group, engines, options, figures) {
            Err(error) if !child::interrupted() => {
                eprintln!("{:32}failed: {error:#}", group[0].name);
                1
            }
            _ => 0,
        };
    }
    let mut failures = 0;
    for &engine in engines.iter().cycle().take(engines.len() * options.runs.get()) {
        let rows: Vec<_> = group.iter().copied().filter(|row| row.runs_on(engine)).collect();
        if rows.is_empty() {
            continue;
        }
        match child::measure(engine, &rows, &options.dir, options.scale) {
            _ if child::interrupted() => break,
            Ok(measured) => {
                for (row, figure) in rows.iter().zip(measured) {
                    let value = row.measure.unit().show(figure.value);
                    let read = Unit::Bytes.show(figure.read_bytes as f64);
                    eprintln!("{:32}{engine:8}{value:>10}   read {read}", row.name);
                    figures.add(row.name, engine, Some(figure));
                }
            }
            Err(error) => {
                eprintln!("{:32}{engine:8}failed: {error:#}", rows[0].name);
                rows.iter().for_each(|row| figures.add(row.name, engine, None));
                failures += 1;
            }
        }
    }
    failures
}

/// Each group is sorted by measure. The languages' rows stay apart from others, and their fills
/// from their reads.
fn group_by_load(rows: &[Row]) -> Vec<Vec<Row>> {
    let mut rows = rows.to_vec();
    let mut groups = Vec::new();
    let kind = |row: &Row| (row.load, row.task.map(|_| row.measure == Measure::Fill));
    while let Some(first) = rows.first().map(kind) {
        let mut group: Vec<_> = rows.extract_if(.., |row| kind(row) == first).collect();
        group.sort_by_key(|row| row.measure);
        groups.push(group);
    }
    groups
}
