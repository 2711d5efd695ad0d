//! What bad disks and careless people do to files.

use std::ops::Range;

use fastrand::Rng;

use super::specimen::Files;

const KINDS: [&str; 12] = [
    ".log",
    ".log",
    ".log",
    ".index",
    ".index",
    ".index",
    ".index",
    ".values",
    ".values",
    "MANIFEST",
    "MANIFEST.copy",
    "RESERVE",
];

/// Damages one to three files, or now and then every file of some kinds.
pub fn strike(files: &mut Files, rng: &mut Rng) {
    let is_wholesale = rng.u8(..12) == 0;
    for _ in 0..[1, 1, 1, 2, 3][rng.usize(..5)] {
        let names = if is_wholesale {
            let kind = ["MANIFEST", ".index", ".values", ".log"][rng.usize(..4)];
            files.keys().filter(|name| name.contains(kind)).cloned().collect()
        } else {
            vec![victim(files, rng)]
        };
        names.iter().for_each(|name| damage(files, name, rng));
    }
}

/// Parts of files that a disk is to fail to read.
pub fn bad_sectors(files: &Files, rng: &mut Rng) -> Vec<(String, Range<usize>)> {
    let sector = |rng: &mut Rng| {
        let (name, len) = (victim(files, rng), [512, 4096][rng.usize(..2)]);
        let start = spot(&files[&name], rng) / len * len;
        (name, start..start + len)
    };
    (0..rng.usize(1..4)).map(|_| sector(rng)).collect()
}

/// By kind first, so that a kind with few files gets its share.
fn victim(files: &Files, rng: &mut Rng) -> String {
    loop {
        let kind = KINDS[rng.usize(..KINDS.len())];
        let names: Vec<_> = files.keys().filter(|name| name.ends_with(kind)).collect();
        if let Some(name) = rng.choice(names) {
            return name.clone();
        }
    }
}

/// An offset that is seldom in padding, and often near an end, where headers and tables are.
fn spot(file: &[u8], rng: &mut Rng) -> usize {
    let len = file.len().max(1);
    let zone =
        [0..len.min(32), len.saturating_sub(200)..len, 0..len][rng.usize(..8).min(2)].clone();
    let is_used = |offset: &usize| file.get(*offset).is_some_and(|&byte| byte != 0);
    let mut offsets = std::iter::repeat_with(|| rng.usize(zone.clone())).take(8);
    offsets.find(is_used).unwrap_or_else(|| rng.usize(zone))
}

fn damage(files: &mut Files, name: &str, rng: &mut Rng) {
    let donor = files[&if rng.bool() { name.into() } else { victim(files, rng) }].clone();
    let file = files.get_mut(name).unwrap();
    let len = [1, 4, 16, 64, 512, 4096, 1 << 20][rng.usize(..7)];
    let start = spot(file, rng) / len * len;
    let part = start..file.len().min(start + len);
    match rng.u8(..12) {
        _ if part.is_empty() => {}
        0..4 => {
            let offset = spot(file, rng);
            file[offset] ^= 1 << rng.u8(..8);
        }
        4 | 5 => file[part].fill([0, 0, 0xFF][rng.usize(..3)]),
        6 => rng.fill(&mut file[part]),
        7 => file.truncate(start),
        8 => drop(files.remove(name)),
        // A write that went to the wrong file, or to the wrong place.
        _ => {
            let from = if rng.bool() { start } else { spot(&donor, rng) / len * len };
            let block = donor.iter().skip(from);
            file[part].iter_mut().zip(block).for_each(|(byte, other)| *byte = *other);
        }
    }
}
