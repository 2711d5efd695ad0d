//! The inputs that fuzzing starts from: small databases that between them hold every structure.

use neap::{Batch, Db, Expiry, Options};

use crate::exercise::OPTIONS;
use crate::folder::{Folder, PATH, options, time};

pub fn all() -> Vec<Folder> {
    let logged = after(&Folder::default(), |db| write(db, 0));
    let moved = after(&logged, |db| {
        write(db, 1);
        db.reclaim().unwrap();
    });
    let layered = after(&moved, |db| {
        db.consumer("reader").unwrap();
        write(db, 2);
        db.checkpoint().unwrap();
        write(db, 3);
    });
    let texts = [
        "create=true, read_only=false,durability=buffered,read_mode=pread",
        "memory_budget=512MiB,feed_retention=4GiB,durability=synced,read_mode=mapped",
        "ttl=30d,compression=lz4,keep_newest=1:32",
        "create=false,ttl=none,compression=none,keep_newest=all",
    ];
    let texts = texts.map(|text| Folder([(OPTIONS.into(), text.into())].into()));
    [logged, masked(&moved), moved, layered].into_iter().chain(texts).collect()
}

/// What a kill leaves once `work` has been done and synced.
fn after(before: &Folder, work: impl FnOnce(&Db)) -> Folder {
    let disk = before.to_disk();
    let db = Db::open(PATH, options(Options::new(), &disk, 1)).unwrap();
    work(&db);
    db.sync().unwrap();
    Folder::from_disk(&disk)
}

fn write(db: &Db, round: u8) {
    let plain = db.space("plain").unwrap();
    let packed = db.space_with("packed", "compression=lz4,keep_newest=2:1".parse().unwrap());
    let (packed, mut batch) = (packed.unwrap(), Batch::new());
    for n in (round..24).step_by(usize::from(round) * 3 + 1) {
        let expiry = if n % 4 == 0 { Expiry::At(time(20 + u64::from(n))) } else { Expiry::Never };
        batch.put_expiring(&plain, [b'k', n / 4, n], vec![n; (n % 5).into()], expiry).unwrap();
    }
    db.commit(&batch).unwrap();
    plain.put([b'l', round], [round + 1; 130]).unwrap();
    plain.put([b'i', round], [round + 1; 129]).unwrap();
    plain.delete([b'k', 0, round]).unwrap();
    plain.delete_range([b'k', round + 1]..[b'k', round + 2]).unwrap();
    let value = b"tide".repeat(if round == 1 { 16_500 } else { 50 });
    packed.put_expiring([b'p', round], value, Expiry::At(time(30 + u64::from(round)))).unwrap();
    db.space("doomed").unwrap().put("k", "v").unwrap();
    db.drop_space("doomed").unwrap();
}

/// Runs get masks only while they cannot be read.
fn masked(intact: &Folder) -> Folder {
    let is_index = |name: &String| name.ends_with(".index");
    let mut unreadable = intact.clone();
    unreadable.0.iter_mut().filter(|(name, _)| is_index(name)).for_each(|(_, file)| file.fill(0));
    let mut masked = after(&unreadable, |db| {
        let plain = db.space("plain").unwrap();
        plain.delete_range([b'k', 3]..[b'k', 4]).unwrap();
        plain.delete_range([b'k', 5]..[b'l', 1]).unwrap();
        db.checkpoint().unwrap();
    });
    masked.0.extend(intact.0.clone().into_iter().filter(|(name, _)| is_index(name)));
    masked
}
