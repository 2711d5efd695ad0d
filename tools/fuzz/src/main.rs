//! The fuzz targets, in one program that `tools/fuzz/run` builds and starts.
//!
//! Under `cfg(neap_fuzzing)` every check is the same constant, so changed bytes reach the decoders. An
//! input is a whole folder, so it means the same under every target and in every later version. A
//! target only says which of the files are changed.

#![no_main]

#[allow(dead_code, reason = "no call is made to fail")]
#[path = "../../../tests/engine/power/disk/mod.rs"]
mod disk;
mod exercise;
mod folder;
mod heap;
mod seeds;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

use folder::Folder;

/// How the names end of the files that are changed.
static ENDING: LazyLock<&str> = LazyLock::new(|| match env::var("NEAP_FUZZ_TARGET").as_deref() {
    Ok("log") => ".log",
    Ok("index") => ".index",
    Ok("values") => ".values",
    Ok("manifest") => "MANIFEST",
    Ok("options") => exercise::OPTIONS,
    other => panic!("there is no target {other:?}"),
});

fuzz_target!(init: write_seeds(), |input: &[u8]| exercise::run(&Folder::decode(input)));

fuzz_mutator!(|input: &mut [u8], len: usize, max_len: usize, seed: u32| {
    let (mut folder, mut rng) = (Folder::decode(&input[..len]), Rng::with_seed(seed.into()));
    let files: Vec<_> = folder.0.iter_mut().filter(|(name, _)| name.ends_with(*ENDING)).collect();
    if let Some((_, file)) = rng.choice(files) {
        mutate(file, &mut rng);
    }
    let mutated = folder.encode();
    if mutated.len() > max_len {
        return len;
    }
    input[..mutated.len()].copy_from_slice(&mutated);
    mutated.len()
});

fn write_seeds() {
    let Some(corpus) = env::var_os("NEAP_FUZZ_CORPUS") else { return };
    let has_target = |folder: &Folder| folder.0.keys().any(|name| name.ends_with(*ENDING));
    for (number, folder) in seeds::all().into_iter().filter(has_target).enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{number}")), folder.encode()).unwrap();
    }
}

/// Changes a stretch that is not padding. Mostly what follows stays where pointers expect it.
fn mutate(file: &mut Vec<u8>, rng: &mut Rng) {
    const GROWTH_BYTES: usize = 32;
    let used: Vec<_> = (0..file.len()).filter(|&offset| file[offset] != 0).collect();
    let start = file.len().min(rng.choice(used).unwrap_or(0) + rng.usize(..3));
    let end = file.len().min(start + [1, 2, 4, 12, 64, 1000][rng.usize(..6)]);
    let mut piece = file[start..end].to_vec();
    match rng.u8(..8) {
        // Random bytes seldom make a long varint.
        0 => {
            piece = vec![0xFF; rng.usize(..10)];
            piece.push([0, 1, 0x0F, 0x7F][rng.usize(..4)]);
        }
        1 => piece.iter_mut().take(1).for_each(|byte| *byte = rng.u8(..8)),
        _ => {
            let room = piece.len() + GROWTH_BYTES;
            piece.resize(room, 0);
            let len = fuzzer_mutate(&mut piece, end - start, room);
            piece.truncate(len);
        }
    }
    let end = if rng.u8(..3) == 0 { end } else { file.len().min(start + piece.len()) };
    // The length of the table or block that holds it is most likely a byte not far before.
    if let Some(len) = start.checked_sub(rng.usize(1..24)).filter(|_| rng.bool()) {
        file[len] = file[len].wrapping_add(piece.len().wrapping_sub(end - start) as u8);
    }
    file.splice(start..end, piece);
}
