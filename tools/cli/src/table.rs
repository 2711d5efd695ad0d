//! Rows of figures, printed in columns or as JSON.

use std::io::Write;

use indicatif::{HumanBytes, HumanCount};
use serde_json::{Map, Value};

use crate::failure::Result;
use crate::output::{self, Format};

/// Every row of a table has the same fields, which are text or whole numbers. Those whose names end
/// in `bytes` are sizes.
pub fn print(rows: &[Value], format: Format) -> Result {
    output::print(|out| match format {
        Format::Table => write(out, rows),
        Format::Json => rows.iter().try_for_each(|row| output::write_json(out, row)),
    })
}

pub fn write(out: &mut dyn Write, rows: &[Value]) -> Result {
    let rows: Vec<&Map<String, Value>> = rows.iter().filter_map(Value::as_object).collect();
    let Some(first) = rows.first() else { return Ok(()) };
    let title = |name: &String| name.trim_end_matches("_bytes").replace('_', " ").to_uppercase();
    let mut lines: Vec<Vec<String>> = vec![first.keys().map(title).collect()];
    for row in &rows {
        lines.push(row.iter().map(cell).collect::<Result<_>>()?);
    }

    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..first.len()).filter_map(width).collect();
    for line in &lines {
        let cells = line.iter().zip(&widths).zip(first.values());
        let padded = cells.map(|((text, &width), kind)| {
            if kind.is_string() { format!("{text:width$}") } else { format!("{text:>width$}") }
        });
        writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

fn cell((name, value): (&String, &Value)) -> Result<String> {
    Ok(match (value.as_u64(), value.as_str()) {
        (Some(number), _) if name.ends_with("bytes") => HumanBytes(number).to_string(),
        (Some(number), _) => HumanCount(number).to_string(),
        (None, text) => {
            let mut escaped = Vec::new();
            output::write_escaped(&mut escaped, text.unwrap_or("-").as_bytes())?;
            String::from_utf8_lossy(&escaped).into()
        }
    })
}
