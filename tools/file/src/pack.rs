//! Compresses text in small blocks that can each be unpacked alone.

use std::io::{self, Read, Write};
use std::num::NonZero;
use std::thread;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Codec, Error, Result};

/// How much each thread takes at a time.
const SHARE_BYTES: usize = 2 << 20;
const ZSTD_SKIPPABLE_FRAME: u32 = 0x184D_2A5E;
const ZSTD_SEEK_TABLE: u32 = 0x8F92_EAB1;
const ZSTD_MAX_FRAMES: usize = 1 << 27;

/// Writes `input` as gzip members or as seekable zstd, with `block_bytes` of it in each block.
/// Failures of the input are [`Error::Input`].
pub fn pack(
    mut input: impl Read,
    output: &mut dyn Write,
    codec: Codec,
    block_bytes: usize,
) -> Result {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(16);
    let share_bytes = SHARE_BYTES.next_multiple_of(block_bytes);
    let (mut text, mut table) = (Vec::new(), Vec::new());
    loop {
        text.clear();
        let mut round = input.by_ref().take((threads * share_bytes) as u64);
        if round.read_to_end(&mut text).map_err(Error::input)? == 0 {
            break;
        }
        let shares = thread::scope(|scope| {
            let start = |share| scope.spawn(move || compress(share, codec, block_bytes));
            let workers: Vec<_> = text.chunks(share_bytes).map(start).collect();
            let join = |worker: thread::ScopedJoinHandle<'_, _>| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            workers.into_iter().map(join).collect::<io::Result<Vec<_>>>()
        })?;
        for (block, own) in shares.iter().flatten().zip(text.chunks(block_bytes)) {
            output.write_all(block)?;
            table.push([block.len() as u32, own.len() as u32]);
        }
    }
    match codec {
        // An empty member shows that even a short file was made in blocks.
        Codec::Gzip => output.write_all(&gzip(&[])?)?,
        Codec::Zstd if table.len() > ZSTD_MAX_FRAMES => {
            return Err(Error::input("it takes too many blocks; choose larger ones"));
        }
        Codec::Zstd => output.write_all(&seek_table(&table))?,
    }
    Ok(())
}

fn compress(text: &[u8], codec: Codec, block_bytes: usize) -> io::Result<Vec<Vec<u8>>> {
    let blocks = text.chunks(block_bytes);
    if codec == Codec::Gzip {
        return blocks.map(gzip).collect();
    }
    let mut zstd = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
    zstd.include_checksum(true)?;
    blocks.map(|block| zstd.compress(block)).collect()
}

fn gzip(text: &[u8]) -> io::Result<Vec<u8>> {
    let mut member = GzEncoder::new(Vec::new(), Compression::default());
    member.write_all(text)?;
    member.finish()
}

/// The frame that ends a seekable zstd file, with each frame's two sizes and no checksums.
fn seek_table(sizes: &[[u32; 2]]) -> Vec<u8> {
    let head = [ZSTD_SKIPPABLE_FRAME, 8 * sizes.len() as u32 + 9];
    let words = head.iter().chain(sizes.as_flattened()).copied().chain([sizes.len() as u32]);
    words.flat_map(u32::to_le_bytes).chain([0]).chain(ZSTD_SEEK_TABLE.to_le_bytes()).collect()
}
