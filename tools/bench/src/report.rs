//! Prints the results as a Markdown table that also lines up in a terminal.

use crate::engines::EngineName;
use crate::figures::Figures;
use crate::rows::Row;
use crate::target::{self, Outcome, Target};

pub fn print(rows: &[Row], engines: &[EngineName], figures: &Figures) {
    let mut header = vec!["Row".to_string()];
    header.extend(engines.iter().map(EngineName::to_string));
    header.extend(["Target", "Reached", "Verdict"].map(String::from));

    let mut table = vec![header];
    let mut met = 0;
    for row in rows {
        let outcome = target::judge(row, figures);
        met += usize::from(verdict(outcome.as_ref()) == "met");
        let mut line = vec![row.name.to_string()];
        line.extend(engines.iter().map(|&engine| cell(row, engine, figures)));
        line.push(row.target.describe(row.measure.unit()));
        line.push(outcome.as_ref().map_or("-", |it| &it.reached).to_string());
        line.push(verdict(outcome.as_ref()).to_string());
        table.push(line);
    }

    print_aligned(&table);
    let targets = rows.iter().filter(|row| row.target != Target::Unset).count();
    println!("\n{met} of {targets} targets met.");
    if table.iter().flatten().any(|cell| cell.ends_with('*')) {
        println!("* A warm phase that read the disk on every attempt.");
    }
}

fn verdict(outcome: Option<&Outcome>) -> &'static str {
    match outcome {
        None => "not judged",
        Some(Outcome { sound: false, .. }) => "not warm",
        Some(Outcome { met: true, .. }) => "met",
        Some(Outcome { met: false, .. }) => "short",
    }
}

fn cell(row: &Row, engine: EngineName, figures: &Figures) -> String {
    match figures.median(row.name, engine) {
        Some(figure) => {
            row.measure.unit().show(figure.value) + if figure.spoiled { "*" } else { "" }
        }
        None if figures.failed(row.name, engine) => "failed".to_string(),
        None => "-".to_string(),
    }
}

fn print_aligned(table: &[Vec<String>]) {
    let width = |column: usize| {
        let widths = table.iter().map(|line| line[column].chars().count());
        widths.max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..table[0].len()).map(width).collect();
    let rule: Vec<_> = widths.iter().map(|&width| "-".repeat(width)).collect();
    for line in [&table[0], &rule].into_iter().chain(&table[1..]) {
        for (cell, &width) in line.iter().zip(&widths) {
            print!("| {cell:width$} ");
        }
        println!("|");
    }
}
