//! Copies whatever can be read of a damaged database into a new one, and says what could not.
//!
//! The index is copied first, and then the log that follows it is replayed, as at any opening. But
//! both are read past their damage, and the older log stands in for the parts of the index that
//! are lost.

mod index;
mod log;
mod output;
mod report;

use std::ops::ControlFlow;
use std::path::Path;

pub use report::{Finding, Loss, Repaired};

use super::progress::{Meter, Progress};
use super::target::Target;
use crate::checksum::Salt;
use crate::folder::{FileKind, FileName, Files, Origin, name};
use crate::log::header;
use crate::manifest::Manifest;
use crate::{Db, Durability, Error, Options, Result};
use output::Output;

/// Copies all that can be read of the database in `source` to a new one in `destination`, which
/// must be empty or missing. Nothing in `source` is changed, and no writer may have it open.
///
/// The result says what was lost, and what may be missing or out of date. Until the call has
/// succeeded, `destination` cannot be opened, and another repair into it starts again.
pub fn repair(source: impl AsRef<Path>, destination: impl AsRef<Path>) -> Result<Repaired> {
    repair_with(source, destination, Options::new(), |_| ControlFlow::Continue(()))
}

/// As [`repair`], with the `options` that the new database is filled under. `progress` can stop it
/// with [`Cancelled`](crate::ErrorKind::Cancelled).
pub fn repair_with(
    source: impl AsRef<Path>,
    destination: impl AsRef<Path>,
    options: Options,
    mut progress: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<Repaired> {
    let source = Target::open(source.as_ref(), options.clone().read_only(true))?;
    let (manifest, lost_manifest) = find_manifest(&source)?;
    let (path, options) = (destination.as_ref(), options.read_only(false).create(true));
    if !Target::open(path, options.clone())?.start_afresh()? {
        return Err(Error::invalid(format!("{path:?} holds a database; choose an empty folder")));
    }

    let meter = Meter::start(manifest.stored_bytes(), &mut progress)?;
    let filling = Options { is_unfinished: true, ..options.clone() };
    let db = Db::open(path, filling.durability(Durability::Buffered))?;
    let mut repair = Repair {
        manifest: &manifest,
        files: manifest.files(),
        output: Output::new(&db, &manifest)?,
        meter,
    };
    if let Some(cause) = lost_manifest {
        repair.output.report.lose_commits(format!("only the log could be read: {cause}"));
    }
    let gaps = repair.copy_index()?;
    repair.fill_gaps_from_log(gaps)?;
    repair.replay()?;

    let Repair { output, meter, .. } = repair;
    let repaired = output.finish()?;
    db.close()?;
    Target::open(path, options)?.finish()?;
    meter.finish();
    Ok(repaired)
}

struct Repair<'a, 'w> {
    manifest: &'a Manifest,
    files: Files,
    output: Output<'a>,
    meter: Meter<'w>,
}

/// The manifest or its copy. Failing both, one that replays every segment there is, and the reason.
fn find_manifest(source: &Target) -> Result<(Manifest, Option<Error>)> {
    let names = source.list()?;
    if !names.iter().any(|name| name::is_ours(name)) {
        return Err(source.no_database());
    }
    let salvage = |name| Manifest::salvage(source, name);
    let cause = match salvage(name::MANIFEST) {
        Err(error) if error.is_damage() => error,
        manifest => return Ok((manifest?, None)),
    };
    if let Ok(copy) = salvage(name::MANIFEST_COPY) {
        return Ok((copy, None));
    }

    let segments = names.iter().filter_map(|name| FileName::parse(name));
    let segments: Vec<_> = segments.filter(|name| name.kind == FileKind::Log).collect();
    let open =
        |name, seed| source.open_file(name, Origin { database: Salt::new(seed), opening: 0 });
    let seed_in = |name| {
        let seed = header::read_seed(&*open(name, 0)?)?;
        header::read_mark(&*open(name, seed)?).map(|_| seed)
    };
    // With no intact header nothing can be read, which the findings will say.
    let seed = segments.iter().find_map(|&name| seed_in(name).ok()).unwrap_or_default();
    let mut manifest = Manifest::new(seed);
    for name in segments {
        manifest.add_segment(open(name, seed)?);
    }
    Ok((manifest, Some(cause)))
}
