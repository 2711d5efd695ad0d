//! A table's rows expire, in buffered commits, while the power fails.

use fastrand::Rng;
use neap::Db;
use serde_json::json;

use super::disk::{Image, SimulatedDisk};
use super::judge::{DATABASE, Judge};
use crate::tables::{check_agreement, definition, events, set};

/// Returns the number of cuts.
pub fn play(seed: u64) -> u64 {
    let (judge, disk) = (Judge::new(seed), SimulatedDisk::new(Image::default(), seed));
    let open =
        |disk| Db::open(DATABASE, judge.options(disk).durability(neap::Durability::Buffered));
    let (db, mut rng, mut seen) = (open(&disk).unwrap(), Rng::with_seed(seed), Vec::new());
    let table = db.table("t", &definition()).unwrap();
    let start = table.subscribe("me").unwrap();
    disk.world().cut_rate = 0.05;
    for _ in 0..150 {
        let end = judge.clock.now() + rng.u64(..20);
        set(&table, json!({"h": "a", "s": rng.u8(..30), "g": "g", "n": rng.u8(..), "x": end}))
            .unwrap();
        judge.clock.advance(1);
        if rng.u8(..8) == 0 {
            table.expire().unwrap();
            seen.extend(events(&table, start + seen.len() as u64));
            // The disk's mark is the number of events that anyone has been given.
            disk.world().mark = seen.len() as u64;
        }
    }
    db.close().unwrap();

    let cuts = std::mem::take(&mut disk.world().cuts);
    for (image, given) in &cuts {
        let disk = SimulatedDisk::new(image.clone(), seed);
        let table = Db::open(DATABASE, judge.options(&disk)).unwrap().existing_table("t").unwrap();
        check_agreement(&table);
        assert!(
            events(&table, start).starts_with(&seen[..*given as usize]),
            "a given event has changed"
        );
    }
    cuts.len() as u64
}
