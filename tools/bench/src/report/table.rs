//! The results as a Markdown table that also lines up in a terminal.

use clap::ValueEnum;

use super::{BLANK, Line, MET};
use crate::engines::EngineName;

/// An engine that ran no row gets no column.
pub fn markdown(lines: &[Line], scale: f64) -> String {
    let column = |title: &str, cell: &dyn Fn(&Line) -> String| -> Vec<String> {
        [title.to_string()].into_iter().chain(lines.iter().map(cell)).collect()
    };
    let mut columns = vec![column("Row", &|line| line.row.clone())];
    for (place, engine) in EngineName::value_variants().iter().enumerate() {
        if lines.iter().any(|line| line.cells[place] != BLANK) {
            columns.push(column(&engine.to_string(), &|line| line.cells[place].clone()));
        }
    }
    columns.push(column("Target", &|line| line.target.clone()));
    columns.push(column("Reached", &|line| line.reached.clone()));
    columns.push(column("Verdict", &|line| line.verdict.clone()));
    columns.push(column("Runs", &|line| line.runs.to_string()));

    let met = lines.iter().filter(|line| line.verdict == MET).count();
    let targets = lines.iter().filter(|line| line.has_target()).count();
    let mut text = aligned(&columns);
    text += &format!("\nMedians, at scale {scale}. {met} of {targets} targets met.\n");
    if columns.iter().flatten().any(|cell| cell.ends_with('*')) {
        text += "A figure with `*` is of a warm phase that read the disk on every attempt.\n";
    }
    text
}

fn aligned(columns: &[Vec<String>]) -> String {
    let mut lines = vec![String::from("|"); columns[0].len() + 1];
    for column in columns {
        let width = column.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        let rule = "-".repeat(width);
        let cells = [&column[0], &rule].into_iter().chain(&column[1..]);
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!(" {cell:width$} |");
        }
    }
    lines.join("\n") + "\n"
}
