//! Seeded calls on a table and on a plain map must give the same answers.

use std::collections::BTreeMap;

use fastrand::Rng;
use neap::table::{Key, Scan, Table};
use serde_json::{Map, Value, json};

use super::{all, check_agreement, definition, events, parse, rank, with_table};
use crate::fixture::{Clock, busy, setting};

const STRINGS: [&str; 8] = ["", "a", "a\0", "a\u{1}", "a\u{2}", "ab", "\"\\\n", "é🌊"];
const INTEGERS: [i64; 7] = [i64::MIN, -256, -1, 0, 255, 256, i64::MAX];

struct Model {
    rng: Rng,
    clock: Clock,
    rows: BTreeMap<(&'static str, i64), Map<String, Value>>,
    /// What has expired, and has not been acknowledged.
    expired: Vec<String>,
}

impl Model {
    fn key(&mut self) -> (&'static str, i64) {
        (self.rng.choice(STRINGS).unwrap(), self.rng.choice(INTEGERS).unwrap())
    }

    fn fields(&mut self) -> Map<String, Value> {
        let ((g, n), soon) = (self.key(), self.clock.now() + self.rng.u64(1..40));
        let other = json!({"deep": [self.rng.u64(..), "x".repeat(self.rng.usize(..300))]});
        let mut fields = Map::new();
        for (name, value) in
            [("g", json!(g)), ("n", json!(n)), ("x", json!(soon)), ("other", other)]
        {
            match self.rng.u8(..6) {
                0 => fields.insert(name.into(), Value::Null),
                1..3 => fields.insert(name.into(), value),
                _ => None,
            };
        }
        fields
    }

    /// Applies a random upsert, and returns it with the old and the new document.
    fn upsert(&mut self) -> (Value, (Option<Value>, Value)) {
        let (key, mut set, on_insert) = (self.key(), self.fields(), self.fields());
        set.extend([("h".into(), json!(key.0)), ("s".into(), json!(key.1))]);
        let old = self.rows.get(&key).cloned();
        let mut new = old.clone().unwrap_or_default();
        new.extend(set.clone());
        new.extend(on_insert.clone().into_iter().filter(|_| old.is_none()));
        self.rows.insert(key, new.clone());
        (json!({"$set": set, "$setOnInsert": on_insert}), (old.map(Value::from), new.into()))
    }

    fn advance(&mut self) {
        self.clock.advance(self.rng.u64(..10));
        let now = self.clock.now();
        let is_due =
            |row: &Map<_, _>| row.get("x").and_then(Value::as_u64).is_some_and(|x| x <= now);
        let due = self.rows.extract_if(.., |_, row| is_due(row));
        self.expired.extend(due.map(|(_, row)| Value::from(row).to_string()));
    }

    fn scan(&mut self, table: &Table) {
        let ((text, number), is_backward) = (self.key(), self.rng.bool());
        let (index, fields, hash, since) = match self.rng.u8(..3) {
            0 => (None, ["h", "s"], Key::from(text), Key::from(number)),
            1 => (Some("by_g"), ["g", "n"], text.into(), number.into()),
            _ => (Some("by_n"), ["n", "g"], number.into(), text.into()),
        };
        let since = self.rng.bool().then_some(since);
        let start = rank(&json!({fields[0]: hash, fields[1]: since}), &fields);
        let is_wanted = |row: &Value| {
            let own = rank(row, &fields);
            let is_past = if is_backward { own[1] <= start[1] } else { own[1] >= start[1] };
            own[0] == start[0] && (since.is_none() || is_past)
        };
        let mut expected: Vec<_> =
            self.rows.values().cloned().map(Value::from).filter(is_wanted).collect();
        expected.sort_by_key(|row| rank(row, &fields));
        if is_backward {
            expected.reverse();
        }
        let scan =
            Scan::new().index(index).hash(hash).backward(is_backward).limit(self.rng.usize(1..4));
        let first = since.into_iter().fold(scan.clone(), Scan::since);
        assert_eq!(all(table, first.clone()), expected);

        // A cursor's keys lead to the same place.
        let page = table.scan(&first).unwrap();
        if let Some(cursor) = page.next {
            let rest = all(table, cursor.keys().into_iter().fold(scan, Scan::since));
            assert_eq!(rest, expected[page.documents.len()..]);
        }
    }

    fn check(&mut self, table: &Table) {
        let rows: Vec<_> = self.rows.values().cloned().map(Value::from).collect();
        assert_eq!(check_agreement(table), rows);
        let position = table.subscribe("me").unwrap();
        let (ids, documents): (Vec<_>, Vec<_>) = events(table, position).into_iter().unzip();
        assert!(ids.iter().copied().eq(position + 1..=position + self.expired.len() as u64));
        let unacknowledged = self.rng.usize(..=ids.len());
        for (document, place) in documents.iter().zip(0..ids.len() - unacknowledged) {
            let own = self.expired.iter().position(|json| parse(json) == *document);
            self.expired.swap_remove(own.expect("it should not have expired"));
            table.acknowledge("me", ids[place]).unwrap();
        }
    }
}

fn play(seed: u64) {
    println!("NEAP_SEED={seed}");
    let clock = Clock::new();
    let (sandbox, mut db, mut table) = with_table(clock.drive(busy()));
    table.subscribe("me").unwrap();
    let mut model =
        Model { rng: Rng::with_seed(seed), clock, rows: BTreeMap::new(), expired: Vec::new() };
    let both = |it: neap::table::Upserted| (it.old.as_deref().map(parse), parse(&it.new));
    for _ in 0..1500 {
        let (key, count) = (model.key(), model.rng.usize(..30));
        match model.rng.u8(..100) {
            0..35 => {
                let (upsert, expected) = model.upsert();
                assert_eq!(both(table.upsert(&upsert.to_string()).unwrap()), expected);
            }
            35..38 => {
                let (upserts, expected): (Vec<_>, Vec<_>) =
                    (0..count).map(|_| model.upsert()).unzip();
                let all = table.upsert_many(&Value::from(upserts).to_string()).unwrap();
                assert_eq!(all.into_iter().map(both).collect::<Vec<_>>(), expected);
            }
            38..46 => {
                let deleted = table.delete(key.0, key.1).unwrap().as_deref().map(parse);
                assert_eq!(deleted, model.rows.remove(&key).map(Value::from));
            }
            46..60 => {
                let found = table.get(key.0, key.1).unwrap().as_deref().map(parse);
                assert_eq!(found, model.rows.get(&key).cloned().map(Value::from));
            }
            60..80 => model.scan(&table),
            80..92 => model.advance(),
            92..97 => model.check(&table),
            97 => {
                let mut fewer = definition();
                fewer.sub_indices.pop_first();
                db.table("t", &fewer).unwrap().upsert(&model.upsert().0.to_string()).unwrap();
                db.table("t", &definition()).unwrap();
            }
            _ => {
                db.close().unwrap();
                model.advance();
                db = sandbox.open();
                table = db.existing_table("t").unwrap();
            }
        }
    }
    model.check(&table);
}

#[test]
fn a_table_answers_as_its_model_does() {
    setting("NEAP_SEED").map_or(0..4, |seed| seed..seed + 1).for_each(play);
}
