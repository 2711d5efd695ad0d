//! Compression saves space where it can, and readers cannot tell.

use neap::ErrorKind::Corrupt;
use neap::{Compression, Db, ReadMode, Space, SpaceOptions};

use crate::fixture::{Reading, Sandbox, Short, assert_fails, calm, damage, key, noise, prose};

const CHUNK_BYTES: usize = 64 << 10;

fn compressed_space(db: &Db) -> Space {
    db.space_with("s", SpaceOptions::new().compression(Compression::Lz4)).unwrap()
}

#[test]
fn values_that_shrink_are_stored_small_and_the_others_as_they_are() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let space = compressed_space(&db);
    let logged = |value: Vec<u8>| {
        let before = Reading::of(&db).logged_bytes();
        space.put("k", &value).unwrap();
        assert_eq!(space.get("k").unwrap().map(Short), Some(Short(value)));
        Reading::of(&db).logged_bytes() - before
    };
    assert!(logged(prose(0, 100_000)) < 25_000);
    assert!((100_000..100_064).contains(&logged(noise(0, 100_000))));
}

#[test]
fn parts_are_read_across_chunk_edges_also_after_a_move() {
    for read_mode in [ReadMode::Mapped, ReadMode::Pread] {
        let sandbox = Sandbox::new(calm().read_mode(read_mode));
        let db = sandbox.open();
        let space = compressed_space(&db);
        // The chunk that does not shrink puts the stored chunks out of step with the others.
        let value =
            [prose(0, CHUNK_BYTES + 9), noise(1, 80_000), prose(2, 2 * CHUNK_BYTES)].concat();
        let check_parts = || {
            let edges = (0..5).map(|chunk| chunk * CHUNK_BYTES).chain([value.len()]);
            for offset in edges.flat_map(|edge| [edge.saturating_sub(1), edge, edge + 1]) {
                for len in [0, 1, 2, CHUNK_BYTES, CHUNK_BYTES + 2, value.len()] {
                    let (mut buffer, rest) = (vec![0; len], value.get(offset..).unwrap_or(&[]));
                    let count = space.get_part("k", offset, &mut buffer).unwrap().unwrap();
                    assert_eq!(Short(&buffer[..count]), Short(&rest[..len.min(rest.len())]));
                }
            }
        };
        space.put("k", noise(3, 1000)).unwrap();
        space.put("k", &value).unwrap();
        check_parts();
        db.reclaim().unwrap();
        assert!((1..value.len() as u64 / 2).contains(&Reading::of(&db).written("moved")));
        check_parts();
    }
}

#[test]
fn a_damaged_compressed_value_is_an_error() {
    let sandbox = Sandbox::new(calm());
    let space = compressed_space(&sandbox.open());
    (0..100).for_each(|n| space.put(key(n), [noise(n, 500), vec![0; 5000]].concat()).unwrap());
    drop(space);
    damage(&sandbox, "log", &noise(7, 400));
    let space = sandbox.open().space("s").unwrap();
    assert_fails(space.get(key(7)), Corrupt);
    assert_fails(space.get_part(key(7), 4000, &mut [0]), Corrupt);
    assert_eq!(space.get(key(8)).unwrap().unwrap().len(), 5500);
}
