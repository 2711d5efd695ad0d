//! What the soak reads in each period, and whether that stayed level.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::figures::Unit;

/// Each gauge, and the share by which its last quarter may differ from its second.
const GAUGES: [(&str, Unit, f64); 3] = [
    ("Throughput", Unit::PerSecond, 0.25),
    ("Disk", Unit::Bytes, 0.15),
    ("RssAnon", Unit::Bytes, 0.20),
];

/// One period's mean of each gauge.
pub struct Reading(pub [f64; GAUGES.len()]);

impl Reading {
    pub fn print(&self, elapsed: Duration) {
        let cells = GAUGES.iter().zip(self.0).map(|((_, unit, _), value)| unit.show(value));
        print_line(&format!("{:.2}", elapsed.as_secs_f64() / 60.0), cells);
    }
}

pub fn print_header() {
    print_line("Minute", GAUGES.iter().map(|(name, ..)| name.to_string()));
}

/// The first quarter is left out: in it, dead bytes and caches grow to their working size.
pub fn judge(readings: &[Reading]) -> Result<()> {
    let quarter = readings.len() / 4;
    let quarters = [&readings[quarter..2 * quarter], &readings[readings.len() - quarter..]];
    let mut drifted = Vec::new();
    for (gauge, (name, unit, tolerance)) in GAUGES.into_iter().enumerate() {
        let sum = |readings: &[Reading]| readings.iter().map(|it| it.0[gauge]).sum::<f64>();
        let [second, last] = quarters.map(|readings| sum(readings) / quarter as f64);
        let change = last / second - 1.0;
        println!(
            "{name}: {} in the second quarter, {} in the last: {:+.1}%, with ±{:.0}% allowed",
            unit.show(second),
            unit.show(last),
            change * 100.0,
            tolerance * 100.0,
        );
        let level = change.abs() <= tolerance;
        drifted.extend((!level).then_some(name));
    }
    ensure!(drifted.is_empty(), "not level: {}", drifted.join(", "));
    Ok(())
}

fn print_line(first: &str, cells: impl Iterator<Item = String>) {
    println!("{}", cells.fold(format!("{first:>7}"), |line, cell| format!("{line}{cell:>13}")));
}
