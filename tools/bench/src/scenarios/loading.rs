//! Loads a file of JSON documents with each engine's own program: `neap load`, and `ldb load`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::Taken;
use crate::dataset::{Dataset, mix};
use crate::engines::EngineName;
use crate::load::Measure;
use crate::trial::{Trial, phase};

const LDB_LOAD: &str = "--db=db --create_if_missing load --disable_wal --compression_type=no \
                        --write_buffer_size=134217728";
const CHECKED_DOCUMENTS: u64 = 10;

/// Its key, and a document of short fields that is about `value_bytes` long.
fn document(dataset: &Dataset, number: u64) -> (String, String) {
    let key = format!("{:016x}", mix(number));
    let start = format!(r#"{{"id":"{key}""#);
    let rest = fields(number, dataset.value_bytes - start.len());
    (key, start + &rest)
}

/// About `len` bytes of short fields, and the end of their object.
pub fn fields(number: u64, len: usize) -> String {
    let mut text = String::new();
    for field in (0..).map(|field| (field, mix(number << 16 | field))) {
        match field {
            _ if text.len() + 16 > len => break,
            (name, random) if name % 2 == 0 => text += &format!(r#","n{name}":{}"#, random >> 32),
            (name, random) => text += &format!(r#","s{name}":"{random:x} {:x}""#, mix(random)),
        }
    }
    text + "}"
}

pub fn neap_program() -> Result<OsString> {
    std::env::var_os("NEAP_PROGRAM").context("NEAP_PROGRAM is not set")
}

pub fn run(engine: EngineName, trial: &Trial) -> Result<Taken> {
    let (dataset, is_neap) = (&trial.load.dataset, engine == EngineName::Neap);
    let input = trial.dir.join("input");
    let mut out = BufWriter::new(File::create(&input)?);
    for (key, text) in (0..dataset.keys).map(|number| document(dataset, number)) {
        if is_neap { writeln!(out, "{text}") } else { writeln!(out, "{key} ==> {text}") }?;
    }
    out.into_inner()?.sync_all()?;

    let program = neap_program()?;
    let call = |neap: &[&str], ldb: &[&str]| {
        let mut command = Command::new(if is_neap { program.as_os_str() } else { "ldb".as_ref() });
        command.args(if is_neap { neap } else { ldb }).current_dir(trial.dir);
        let output = command.stdin(File::open(&input)?).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    };
    let mut rates = Vec::new();
    // Which of these suits `ldb` better depends on the documents' size.
    for mode in if is_neap { &[""][..] } else { &["--bulk_load", ""] } {
        let options = format!("{LDB_LOAD} {mode}");
        let ldb: Vec<_> = options.split_whitespace().collect();
        let _ = fs::remove_dir_all(trial.dir.join("db"));
        rates.push(phase(|| {
            let start = Instant::now();
            call(&["load", "db", "s", "--key", "id"], &ldb)?;
            Ok(dataset.keys as f64 / start.elapsed().as_secs_f64())
        })?);
    }
    let rate = rates.into_iter().max_by(|a, b| a.value.total_cmp(&b.value)).context("no load")?;

    for part in 0..=CHECKED_DOCUMENTS {
        let (key, text) = document(dataset, (dataset.keys - 1) * part / CHECKED_DOCUMENTS);
        let value = call(&["get", "db", "s", &key], &["--db=db", "get", &key])?;
        ensure!(value.trim_ascii_end() == text.as_bytes(), "the wrong document for {key}");
    }
    Ok(vec![(Measure::Fill, rate)])
}
