//! What is done with an input, and what must hold whatever it is.

use std::time::Duration;

use neap::{Db, ErrorKind, Options, ReadMode, Result, Space, SpaceOptions};

use crate::folder::{Folder, PATH, options};

/// The file of an input that is an option text, and no database.
pub const OPTIONS: &str = "options";
/// Some of the seeds' keys have expired by then.
const NOW_MS: u64 = 30;

pub fn run(folder: &Folder) {
    match folder.0.get(OPTIONS) {
        Some(text) => parse_and_use(&String::from_utf8_lossy(text)),
        None if folder.0.is_empty() => {}
        None => {
            let sum = folder.0.values().map(|file| file.iter().fold(0, |sum, byte| sum ^ byte));
            let mode = [ReadMode::Mapped, ReadMode::Pread][sum.fold(0, |a, b| a ^ b) as usize % 2];
            let options = options(Options::new().read_mode(mode), &folder.to_disk(), NOW_MS);
            repair(&options);
            tolerate(Db::open(PATH, options)).inspect(read).inspect(write);
        }
    }
}

/// Any failure will do but a fault in the engine.
#[track_caller]
fn tolerate<T>(result: Result<T>) -> Option<T> {
    assert!(!matches!(&result, Err(error) if error.kind() == ErrorKind::Internal));
    result.ok()
}

fn parse_and_use(text: &str) {
    let (for_db, for_space) = (tolerate(text.parse()), tolerate(text.parse::<SpaceOptions>()));
    if let Some(parsed) = &for_space {
        assert_eq!(parsed.to_string().parse::<SpaceOptions>().unwrap(), *parsed);
    } else if for_db.is_none() {
        return;
    }
    let options = options(for_db.unwrap_or_default(), &Folder::default().to_disk(), NOW_MS);
    if let Some(db) = tolerate(Db::open(PATH, options)) {
        tolerate(db.space_with("s", for_space.unwrap_or_default()));
        write(&db);
    }
}

fn repair(options: &Options) {
    let go_on = |_| std::ops::ControlFlow::Continue(());
    match neap::repair_with(PATH, "repaired", options.clone(), go_on) {
        Err(error) => assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}"),
        Ok(_) => Db::open("repaired", options.clone().read_only(true)).unwrap().verify().unwrap(),
    }
}

fn spaces(db: &Db) -> Vec<Space> {
    db.space_names().unwrap().iter().map(|name| db.space(name).unwrap()).collect()
}

/// If the database verifies, all reads must succeed and agree.
fn read(db: &Db) {
    let is_sound = tolerate(db.verify()).is_some();
    let reads = spaces(db).into_iter().map(|space| reads_agree(&space)).chain([follow(db)]);
    for outcome in reads {
        assert!(!is_sound || matches!(outcome, Ok(true)), "verify missed this: {outcome:?}");
        tolerate(outcome);
    }
    tolerate(db.usage());
}

fn reads_agree(space: &Space) -> Result<bool> {
    let forward = space.iter(..)?.into_iter().collect::<Result<Vec<_>>>();
    let backward = space.iter(..)?.reverse().into_iter().collect::<Result<Vec<_>>>();
    // These reach what lies past the first damage.
    for key in (0..24).map(|n| [b'k', n / 4, n]) {
        tolerate(space.get(key));
    }
    tolerate(space.get_part([b'p', 1], 65_540, &mut [0; 8]));
    tolerate(space.estimate([b'k', 1]..[b'l', 0]));

    let (entries, mut iter) = (forward?, space.iter(..)?);
    let mut agree = entries.iter().eq(backward?.iter().rev());
    for (key, value) in &entries {
        let (mut last, start) = ([0], value.len().saturating_sub(1));
        let len = space.get_part(key, start, &mut last)?;
        agree &= len.is_some_and(|len| last[..len] == value[start..])
            && space.get(key)?.as_ref() == Some(value)
            && iter.seek(key)?.is_some_and(|(found, _)| found == key)
            && iter.seek_back(key)?.is_some_and(|(found, _)| found == key);
    }
    Ok(agree)
}

/// Returns whether the feeds' commits come in order.
fn follow(db: &Db) -> Result<bool> {
    let consumers =
        db.consumers()?.into_iter().filter_map(|(name, _)| tolerate(db.consumer(&name)));
    let mut is_ordered = true;
    for mut feed in consumers.chain([db.changes_after(0)?]) {
        let mut last = 0;
        let mut note = |sequence| is_ordered &= std::mem::replace(&mut last, sequence) <= sequence;
        loop {
            let read = feed.read(Duration::ZERO, |entry| {
                note(entry.sequence);
                true
            });
            match read {
                Err(error) if error.kind() == ErrorKind::FellBehind => break,
                Ok(0) => break,
                read => drop(read?),
            }
        }
    }
    Ok(is_ordered)
}

fn write(db: &Db) {
    tolerate(db.space("new"));
    for space in spaces(db) {
        tolerate(space.put([b'k', 2, 9], [7; 140]));
        tolerate(space.delete_range([b'k', 4, 17]..[b'k', 4, 19]));
        tolerate(space.iter(..).map(|iter| iter.into_iter().count()));
    }
    tolerate(db.reclaim());
    tolerate(db.close());
}
