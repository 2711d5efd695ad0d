//! A folder in which results gather over several invocations, with their table and their chart.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use clap::ValueEnum;

use super::{BLANK, Line, chart, table};
use crate::engines::EngineName;
use crate::rows;
use crate::target::Lead;

const RESULTS: &str = "results.tsv";

pub struct Archive {
    dir: PathBuf,
    scale: f64,
    lines: Vec<Line>,
}

impl Archive {
    /// For adding results. Those of another scale are refused, so a smoke test replaces nothing.
    pub fn open(dir: &Path, scale: f64) -> Result<Self> {
        fs::create_dir_all(dir).with_context(|| format!("making {}", dir.display()))?;
        let archive = Self::read(dir)?.unwrap_or(Self { dir: dir.into(), scale, lines: vec![] });
        let kept = archive.scale;
        ensure!(kept == scale, "{} has results at scale {kept}, not {scale}", dir.display());
        Ok(archive)
    }

    /// Writes the table and the chart again, from the kept results.
    pub fn redraw(dir: &Path) -> Result<()> {
        Self::read(dir)?.with_context(|| format!("{} has no {RESULTS}", dir.display()))?.draw()
    }

    /// Each line replaces what was kept of its row.
    pub fn add(&mut self, lines: Vec<Line>) -> Result<()> {
        self.lines.retain(|kept| lines.iter().all(|line| line.row != kept.row));
        self.lines.extend(lines);
        let rows = rows::all();
        self.lines.sort_by_cached_key(|line| rows.iter().position(|row| row.name == line.row));
        let records: String = self.lines.iter().map(|line| record(line, self.scale)).collect();
        self.write(RESULTS, &format!("{}\n{records}", header()))?;
        self.draw()
    }

    fn draw(&self) -> Result<()> {
        self.write("results.md", &table::markdown(&self.lines, self.scale))?;
        self.write("results.svg", &chart::svg(&self.lines))
    }

    /// By a rename, so that a failure leaves the old file whole.
    fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.dir.join(name);
        let draft = path.with_extension("new");
        let written = fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path));
        written.with_context(|| format!("writing {}", path.display()))
    }

    /// `None` if there are no results.
    fn read(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(RESULTS);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.with_context(|| format!("reading {}", path.display()))?,
        };
        let mut records = text.lines();
        ensure!(records.next() == Some(&header()), "{} has other columns", path.display());
        let (mut scale, mut lines) = (None, Vec::new());
        for (record, number) in records.zip(2..) {
            let place = || format!("{}, line {number}", path.display());
            let (line, its_scale) = parse(record).with_context(place)?;
            ensure!(*scale.get_or_insert(its_scale) == its_scale, "{}: another scale", place());
            lines.push(line);
        }
        Ok(scale.map(|scale| Self { dir: dir.into(), scale, lines }))
    }
}

fn header() -> String {
    let engines: Vec<_> = EngineName::value_variants().iter().map(EngineName::to_string).collect();
    let judgement = "target\treached\tverdict\tpeer\tratio\twanted";
    format!("row\tscale\truns\t{}\t{judgement}", engines.join("\t"))
}

fn record(line: &Line, scale: f64) -> String {
    let Line { row, runs, cells, target, reached, verdict, bar } = line;
    let bar = match bar {
        Some(Lead { peer, reached, wanted }) => format!("{peer}\t{reached:.6}\t{wanted:.6}"),
        None => [BLANK; 3].join("\t"),
    };
    format!("{row}\t{scale}\t{runs}\t{}\t{target}\t{reached}\t{verdict}\t{bar}\n", cells.join("\t"))
}

fn parse(record: &str) -> Result<(Line, f64)> {
    let fields: Vec<_> = record.split('\t').map(String::from).collect();
    let [row, scale, runs, cells @ .., target, reached, verdict, peer, ratio, wanted] = &fields[..]
    else {
        bail!("too few columns");
    };
    ensure!(cells.len() == EngineName::value_variants().len(), "the wrong number of columns");
    let bar = match peer.as_str() {
        BLANK => None,
        peer => Some(Lead {
            peer: EngineName::from_str(peer, true).map_err(Error::msg)?,
            reached: positive(ratio)?,
            wanted: positive(wanted)?,
        }),
    };
    let [row, target, reached, verdict] = [row, target, reached, verdict].map(String::clone);
    let line =
        Line { row, runs: runs.parse()?, cells: cells.to_vec(), target, reached, verdict, bar };
    Ok((line, positive(scale)?))
}

fn positive(text: &str) -> Result<f64> {
    let number = text.parse().ok().filter(|it: &f64| it.is_finite() && *it > 0.0);
    number.with_context(|| format!("`{text}` is not a positive number"))
}
