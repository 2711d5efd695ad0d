//! Racing writers, a subscriber and a changing definition, under `kill -9`.
//!
//! Each upsert adds a field of its own, its *mark*. Every mark that was acknowledged must end up in
//! exactly one place: a row, a deleted document, or an event.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fastrand::Rng;
use neap::table::Table;
use neap::{Db, Durability};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{check_agreement, definition, events, parse, set};
use crate::fixture::child::{self, Child};
use crate::fixture::{busy, setting};

const WRITERS: u64 = 4;
const ROWS: i64 = 60;

fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
}

fn write(table: &Table, writer: u64) {
    let mut rng = Rng::with_seed(writer);
    for step in 0..u64::MAX {
        let (row, mark) = (rng.i64(0..ROWS), format!("m{writer}_{step}"));
        if rng.u8(..12) == 0 {
            child::say(&format!("deleting {writer} {row}"));
            let deleted = table.delete("h", row).unwrap();
            child::say(&format!("deleted {writer} {}", deleted.as_deref().unwrap_or("{}")));
        } else {
            let (group, end) =
                (rng.choice(["a", "b"]), rng.bool().then(|| now_ms() + rng.u64(..12)));
            set(
                table,
                json!({"h": "h", "s": row, "g": group, "n": rng.i64(0..3), "x": end, &mark: 0}),
            )
            .unwrap();
            child::say(&format!("marked {mark} {row}"));
        }
    }
}

fn work_until_killed(round: u64, path: &str) -> ! {
    let durability =
        if round.is_multiple_of(3) { Durability::Synced } else { Durability::Buffered };
    let db = &Db::open(path, busy().durability(durability)).unwrap();
    let table = &db.existing_table("t").unwrap();
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            scope.spawn(move || write(table, round * WRITERS + writer));
        }
        scope.spawn(|| {
            loop {
                let page = table.expired(table.subscribe("me").unwrap(), 5, Duration::MAX).unwrap();
                for (id, json) in page.iter() {
                    let is_due = parse(json)["x"].as_u64().unwrap() <= now_ms();
                    child::say(&format!(
                        "{} {id} {json}",
                        if is_due { "expired" } else { "early" }
                    ));
                }
                table.acknowledge("me", page.ids[page.ids.len() / 2]).unwrap();
            }
        });
        scope.spawn(|| {
            let mut fewer = definition();
            fewer.sub_indices.pop_last();
            for definition in [fewer, definition()].iter().cycle() {
                thread::sleep(Duration::from_millis(15));
                db.table("t", definition).unwrap().expire().unwrap();
            }
        });
        child::await_kill()
    })
}

#[derive(Default)]
struct Ledger {
    /// Acknowledged marks that have not been seen to leave, with their rows.
    marks: HashMap<String, i64>,
    /// Those that have left.
    gone: HashSet<String>,
    events: BTreeMap<u64, Value>,
}

fn marks_of(document: &Value) -> impl Iterator<Item = &String> {
    document.as_object().unwrap().keys().filter(|name| name.starts_with('m'))
}

impl Ledger {
    fn note_gone(&mut self, document: &Value) {
        marks_of(document)
            .for_each(|mark| assert!(self.gone.insert(mark.clone()), "{mark} left twice"));
    }

    fn note_event(&mut self, id: u64, document: Value) {
        match self.events.insert(id, document.clone()) {
            Some(before) => assert_eq!(before, document, "the id {id} was given twice"),
            None => self.note_gone(&document),
        }
    }

    fn check(&mut self, table: &Table, lines: &[String]) {
        // The rows that a delete may have taken without saying so.
        let mut doubtful = HashMap::new();
        for line in lines {
            match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                ["marked", mark, row] => _ = self.marks.insert(mark.into(), row.parse().unwrap()),
                ["deleting", writer, row] => {
                    _ = doubtful.insert(writer, row.parse::<i64>().unwrap())
                }
                ["deleted", writer, json] => {
                    doubtful.remove(writer);
                    self.note_gone(&parse(json));
                }
                ["early", ..] => panic!("a row expired {line}"),
                ["expired", id, json] => self.note_event(id.parse().unwrap(), parse(json)),
                _ => panic!("the child said {line}"),
            }
        }
        let rows = check_agreement(table);
        for (id, document) in events(table, table.subscribe("me").unwrap()) {
            self.note_event(id, document);
        }
        assert!(self.events.keys().copied().eq(table.expiry_ids().unwrap()), "an event is missing");

        let live: HashSet<_> = rows.iter().flat_map(marks_of).collect();
        assert!(live.iter().all(|mark| !self.gone.contains(*mark)), "a row came back");
        for (mark, row) in self.marks.extract_if(|mark, _| !live.contains(mark)) {
            assert!(
                self.gone.contains(&mark) || doubtful.values().any(|it| *it == row),
                "{mark} is lost"
            );
        }
    }
}

#[test]
fn rows_indices_counts_and_events_agree_after_every_kill() {
    if let Some(role) = child::role() {
        let (round, path) = role.split_once(' ').unwrap();
        work_until_killed(round.parse().unwrap(), path);
    }
    let (folder, mut ledger, mut rng) =
        (TempDir::new().unwrap(), Ledger::default(), Rng::with_seed(9));
    Db::open(folder.path(), busy())
        .unwrap()
        .table("t", &definition())
        .unwrap()
        .subscribe("me")
        .unwrap();
    for round in 0..setting("NEAP_KILLS").unwrap_or(12) {
        let mut child = Child::spawn(&format!("{round} {}", folder.path().display()));
        let mut lines: Vec<_> = (0..rng.usize(1..1500)).map(|_| child.hear()).collect();
        lines.extend(child.kill());
        let now = SystemTime::now();
        let db = Db::open(folder.path(), busy().clock(move || now)).unwrap();
        ledger.check(&db.existing_table("t").unwrap(), &lines);
        db.verify().unwrap();
    }
    println!("{} events, {} marks gone", ledger.events.len(), ledger.gone.len());
    assert!(ledger.events.len() > 20);
}
