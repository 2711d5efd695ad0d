//! Builds the languages' programs, and talks to one through its standard input and output.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::table::{Table, Work};
use crate::engines::EngineName;
use crate::figures::Figure;
use crate::process;
use crate::rows::Row;

pub const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cpp,
    Go,
    Java,
    Rust,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cpp => "cpp",
            Self::Go => "go",
            Self::Java => "java",
            Self::Rust => "rust",
        }
    }
}

/// Builds the programs that the rows need, on this checkout's release library.
pub fn build(rows: &[Row]) -> Result<()> {
    let target = |row: &Row| Some(format!("bench-{}", row.task?.language.name()));
    let targets: Vec<_> = rows.iter().filter_map(target).collect();
    if targets.is_empty() {
        return Ok(());
    }
    make("tools/bench/languages/rules.mk", &targets)
}

/// Makes targets of a file that adds to the project's Makefile.
pub fn make(rules: &str, targets: &[String]) -> Result<()> {
    let mut make = Command::new("make");
    make.args(["-s", "-C", CHECKOUT, "-f", "Makefile", "-f", rules]);
    make.args(["PROFILE=release", "TARGET=target"]).args(targets);
    let status = make.stdout(io::stderr()).status().context("running make")?;
    ensure!(status.success(), "building with {rules} ended with {status}");
    Ok(())
}

pub struct Program {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Program {
    pub fn start(
        language: Language,
        engine: EngineName,
        table: &Table,
        database: &Path,
    ) -> Result<Self> {
        let path = format!("{CHECKOUT}/target/c/release/bench/{}", language.name());
        let mut command = Command::new(&path);
        if language == Language::Java {
            command.arg(engine.to_string().to_lowercase());
        }
        command.arg(&table.path).arg(database).arg(table.value_bytes.to_string());
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context(path)?;
        let answers = BufReader::new(child.stdout.take().context("no pipe")?);
        Ok(Self { child, answers })
    }

    /// Gives a command that takes no keys.
    pub fn tell(&mut self, verb: &str) -> Result<()> {
        self.work(verb, &Work { keys: 0..0, operations: 0, digest: 0 })
    }

    /// Gives a command, waits for it to be done, and checks the answer.
    pub fn work(&mut self, verb: &str, work: &Work) -> Result<()> {
        let command = format!("{verb} {} {}\n", work.keys.start, work.keys.len());
        self.child.stdin.as_mut().context("no pipe")?.write_all(command.as_bytes())?;
        let mut answer = String::new();
        ensure!(self.answers.read_line(&mut answer)? > 0, "the program ended in `{verb}`");
        let (answer, digest) = (answer.trim_end(), work.digest);
        ensure!(answer == digest.to_string(), "`{verb}` answered {answer}, and not {digest}");
        Ok(())
    }

    /// Times commands from outside, so that one clock serves every language.
    pub fn rate(
        &mut self,
        work: &Work,
        commands: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Figure> {
        let read_before = process::read_bytes_of(self.child.id())?;
        let start = Instant::now();
        commands(self)?;
        let value = work.operations as f64 / start.elapsed().as_secs_f64();
        let read_bytes = process::read_bytes_of(self.child.id())? - read_before;
        Ok(Figure { value, read_bytes, spoiled: false })
    }

    /// Closes the database and ends the program.
    pub fn finish(mut self) -> Result<()> {
        self.tell("close")
    }
}

impl Drop for Program {
    /// Waiting closes the program's input, at which it ends. Its work has been checked by then.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
