//! Checks the checker: takes out each sync and each ordering step in turn, and fails unless the
//! tests then do. Arguments choose the mutants whose names contain them.
//!
//! All mutants are built at once, into a copy of the source, and a variable switches one on.

mod list;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, io};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// Groups of the engine's tests, in the order in which they are tried.
const TESTS: [&str; 4] = ["power::", "recovery::", "durability::", "damage::"];
const SWITCH: &str = r#"
fn is_mutant(name: &str) -> bool {
    static CHOSEN: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    CHOSEN.get_or_init(|| std::env::var("NEAP_MUTANT").unwrap_or_default()) == name
}
"#;

/// The text of each file that has mutants, with all of them in it.
fn mutated_files() -> io::Result<Vec<(&'static str, String)>> {
    let mut files: Vec<(&str, String)> = Vec::new();
    for mutant in list::all() {
        if files.iter().all(|(name, _)| *name != mutant.file) {
            let text = fs::read_to_string(Path::new(ROOT).join("src").join(mutant.file))?;
            files.push((mutant.file, text));
        }
        for (_, text) in files.iter_mut().filter(|(name, _)| *name == mutant.file) {
            let count = text.matches(mutant.original).count();
            if count != 1 {
                return Err(io::Error::other(format!("{} has {count} places", mutant.name)));
            }
            let switch = format!("crate::is_mutant({:?})", mutant.name);
            let mutated = mutant.mutated.replace("ON", &switch).replace('$', mutant.original);
            *text = text.replace(mutant.original, &mutated);
        }
    }
    Ok(files)
}

fn write_copy(copy: &Path) -> io::Result<()> {
    let parts = ["src", "tests", "tools", "build.rs", "Cargo.toml", "Cargo.lock"];
    fs::create_dir_all(copy)?;
    Command::new("rm").arg("-rf").args(parts).current_dir(copy).status()?;
    Command::new("cp").arg("-r").args(parts).arg(copy).current_dir(ROOT).status()?;
    for (name, text) in mutated_files()? {
        fs::write(copy.join("src").join(name), text)?;
    }
    let lib = copy.join("src/lib.rs");
    fs::write(&lib, fs::read_to_string(&lib)? + SWITCH)
}

/// The first test that fails with `mutant` switched on.
fn first_failure(copy: &Path, mutant: &str) -> io::Result<Option<String>> {
    for tests in TESTS {
        let mut cargo = Command::new("cargo");
        cargo.args(["test", "--quiet", "--test", "engine", tests]).current_dir(copy);
        let output = cargo.env("NEAP_MUTANT", mutant).stderr(Stdio::piped()).output()?;
        if !output.status.success() {
            let text = String::from_utf8_lossy(&output.stdout);
            let test = text.lines().find_map(|line| line.strip_prefix("---- ")?.split(' ').next());
            let errors = || io::Error::other(String::from_utf8_lossy(&output.stderr));
            return test.map(|test| Some(test.into())).ok_or_else(errors);
        }
    }
    Ok(None)
}

fn check() -> io::Result<bool> {
    let (copy, filters) = (Path::new(ROOT).join("target/mutants"), env::args().skip(1));
    let filters: Vec<_> = filters.collect();
    write_copy(&copy)?;
    if let Some(test) = first_failure(&copy, "")? {
        return Err(io::Error::other(format!("{test} fails without any mutant")));
    }
    let mut are_all_caught = true;
    for name in list::all().map(|mutant| mutant.name) {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            let failure = first_failure(&copy, name)?;
            are_all_caught &= failure.is_some();
            println!("{name:32} {}", failure.as_deref().unwrap_or("NOT CAUGHT"));
        }
    }
    Ok(are_all_caught)
}

fn main() -> ExitCode {
    let passed = check().inspect_err(|error| eprintln!("{error}"));
    if matches!(passed, Ok(true)) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[test]
fn every_mutant_has_its_place_in_the_source() {
    mutated_files().unwrap();
}
