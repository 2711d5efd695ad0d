//! The benchmark's commands on the crate's own API. See "Languages" in ../../../README.md.

use std::error::Error;
use std::hint::black_box;
use std::{env, fs, io, thread};

use neap::{Batch, Db, Durability, Options, Space};

const THREADS: usize = 2;
const KEY_BYTES: usize = 32;
const VALUE_STARTS: usize = 1 << 16;
const BATCH_PUTS: usize = 100;

type Key = [u8; KEY_BYTES];
type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// An open database, and the work that threads do in it.
struct Store<'a> {
    db: Db,
    space: Space,
    table: &'a [u8],
    value_bytes: usize,
}

impl Store<'_> {
    fn obey(&self, verb: &str, first: usize, count: usize) -> Result<u64> {
        let work = match verb {
            "put" => Self::put,
            "batch" => Self::batch,
            "get" => Self::get,
            "scan" => Self::scan,
            "sync" => return Ok(self.db.sync().map(|()| 0)?),
            "settle" => return Ok(self.db.settle().map(|()| 0)?),
            "close" => return Ok(self.db.close().map(|()| 0)?),
            _ => return Err(format!("unknown command {verb}").into()),
        };
        let (keys, _) = self.table[VALUE_STARTS + self.value_bytes..].as_chunks();
        thread::scope(|scope| {
            let parts = keys[first..][..count].chunks(count / THREADS);
            let parts: Vec<_> = parts.map(|keys| scope.spawn(move || work(self, keys))).collect();
            parts.into_iter().try_fold(0, |digest: u64, part| {
                Ok(digest.wrapping_add(part.join().expect("a thread panicked")?))
            })
        })
    }

    fn value_of(&self, key: &Key) -> &[u8] {
        &self.table[u16::from_le_bytes([key[0], key[1]]).into()..][..self.value_bytes]
    }

    fn put(&self, keys: &[Key]) -> Result<u64> {
        keys.iter().try_for_each(|key| self.space.put(key, self.value_of(key)))?;
        Ok(0)
    }

    fn batch(&self, keys: &[Key]) -> Result<u64> {
        let mut puts = Batch::new();
        for some in keys.chunks(BATCH_PUTS) {
            puts.clear();
            some.iter().try_for_each(|key| puts.put(&self.space, key, self.value_of(key)))?;
            self.db.commit(&puts)?;
        }
        Ok(0)
    }

    fn get(&self, keys: &[Key]) -> Result<u64> {
        let (mut buffer, mut digest) = (vec![0; self.value_bytes], 0);
        for key in keys {
            let len = self.space.get_into(key, &mut buffer)?.ok_or("a key is missing")?;
            note(&mut digest, &buffer[..len]);
        }
        Ok(digest)
    }

    fn scan(&self, keys: &[Key]) -> Result<u64> {
        let (mut buffer, mut digest) = (vec![0; self.value_bytes], 0);
        for [lower, upper] in keys.as_chunks().0 {
            let mut entries = self.space.iter(lower..upper)?;
            while let Some((_, value)) = entries.next()? {
                buffer.copy_from_slice(value);
                note(&mut digest, &buffer);
            }
        }
        Ok(digest)
    }
}

fn note(digest: &mut u64, copy: &[u8]) {
    // Or the compiler could leave out the copying.
    let copy = black_box(copy);
    let word = |bytes: Option<&[u8; 8]>| bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes));
    let terms = [copy.len() as u64, word(copy.first_chunk()), word(copy.last_chunk())];
    *digest = terms.into_iter().fold(*digest, u64::wrapping_add);
}

fn main() -> Result<()> {
    let [_, table, path, value_bytes] = &env::args_os().collect::<Vec<_>>()[..] else {
        return Err("arguments: TABLE DATABASE VALUE_BYTES".into());
    };
    let (table, value_bytes) = (fs::read(table)?, value_bytes.to_string_lossy().parse()?);
    let mut store = None;
    for line in io::stdin().lines() {
        let digest = match line?.split(' ').collect::<Vec<_>>()[..] {
            [verb @ ("open" | "open-read-only"), _, _] => {
                let buffered = Options::new().durability(Durability::Buffered);
                let db = Db::open(path, buffered.read_only(verb != "open"))?;
                store = Some(Store { space: db.space("bench")?, db, table: &table, value_bytes });
                0
            }
            [verb, first, count] => {
                let store = store.as_ref().ok_or("no database is open")?;
                store.obey(verb, first.parse()?, count.parse()?)?
            }
            _ => return Err("a command is VERB FIRST COUNT".into()),
        };
        println!("{digest}");
    }
    Ok(())
}
