//! A table with two sub-indices and an expiry field: its calls beside SQLite's, and its expiries.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::Taken;
use crate::crew::Limit;
use crate::dataset::mix;
use crate::engines::{EngineName, NeapTable, Order, Seat, SeatTable, Sqlite};
use crate::figures::Figure;
use crate::load::Measure;
use crate::trial::{Trial, phase};

/// The rows of one room, and of one host.
const GROUP_ROWS: u64 = 100;
const SHORT_SCAN_ROWS: usize = 20;
const HOUR_MS: u64 = 3_600_000;
const EXPIRIES_PER_MS: u64 = 10;
const LEASE_MS: u64 = 1000;
/// The time that is allowed for writing rows that are all due at once, by their number.
const LEAD_MICROS_PER_ROW: u64 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum TableWork {
    Calls,
    /// Rows expire as fast as they are written.
    Leases,
    /// All rows are due at one instant.
    Drain,
}

/// Makes the rows of a table of some size.
#[derive(Clone, Copy)]
struct Seats {
    groups: u64,
}

fn name(kind: char, number: u64) -> String {
    let hashed = mix(number ^ u64::from(kind) << 56);
    [kind]
        .into_iter()
        .chain((0..12).map(|place| char::from(b'a' + (hashed >> (4 * place) & 15) as u8)))
        .collect()
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

fn now_ms() -> u64 {
    now().as_millis() as u64
}

impl Seats {
    fn keys(self, row: u64) -> (String, String) {
        (name('r', row % self.groups), name('u', row))
    }

    /// A host's rows are in different rooms, and are not written together. A first write has
    /// further fields, which later ones must keep.
    fn seat(self, row: u64, until: u64, is_first: bool) -> Seat {
        let ((room, user), seen) = (self.keys(row), now_ms());
        let host = name('h', (row + row / self.groups) % self.groups);
        let more = if is_first {
            r#","agent":"app/7.4 (tablet)","flags":{"muted":false,"away":true}"#
        } else {
            ""
        };
        let fields = format!(
            r#"{{"room":"{room}","user":"{user}","host":"{host}","seen":{seen},"until":{until}{more}}}"#
        );
        Seat { room, user, host, seen: seen as i64, until: until as i64, fields }
    }

    fn rows(self) -> u64 {
        self.groups * GROUP_ROWS
    }

    /// The rate of upserts, with one final sync in their time.
    fn write(
        self,
        trial: &Trial,
        table: &impl SeatTable,
        count: u64,
        seat: impl Fn(u64) -> Seat + Sync,
    ) -> Result<Figure> {
        let (start, len) = (now(), self.seat(0, now_ms(), true).fields.len());
        phase(|| {
            trial.workloads.crew.with_clients(
                || Ok(()),
                Limit::Ops(count),
                10,
                |(), _, mut ops| {
                    ops.try_for_each(|op| {
                        (table.upsert(&seat(op))? == len).then_some(()).context("a field is lost")
                    })
                },
            )?;
            table.sync()?;
            Ok(count as f64 / (now() - start).as_secs_f64())
        })
    }

    /// Only the last fifth is timed.
    fn fill(self, trial: &Trial, table: &impl SeatTable) -> Result<Figure> {
        let (seat, timed) = (|row| self.seat(row, now_ms() + HOUR_MS, true), self.rows() / 5);
        let first = self.rows() - timed;
        table.preload(|| (0..first).try_for_each(|row| table.upsert(&seat(row)).map(drop)))?;
        table.sync()?;
        self.write(trial, table, timed, |op| seat(first + op))
    }

    /// Makes one read of a kind, and copies its documents out.
    fn read<T: SeatTable>(
        self,
        (table, reader): (&T, &mut T::Reader),
        measure: Measure,
        op: u64,
        buffer: &mut [u8],
    ) -> Result<()> {
        let (row, mut count) = (mix(op) % self.rows(), 0);
        let copy = |document: &[u8]| {
            buffer[..document.len()].copy_from_slice(document);
            count += usize::from(std::hint::black_box(&*buffer)[document.len() - 1] == b'}');
        };
        let (order, kind, wanted) = match measure {
            Measure::Get => (Order::ByRoom, 'r', 1),
            Measure::Scan => (Order::ByRoom, 'r', GROUP_ROWS as usize),
            Measure::IndexScan => (Order::ByHost, 'h', GROUP_ROWS as usize),
            _ => (Order::ByHost, 'h', SHORT_SCAN_ROWS),
        };
        let hash = name(kind, row % self.groups);
        match measure {
            Measure::Get => table.get(reader, &hash, &name('u', row), copy)?,
            _ => table.scan(reader, (order, &hash), wanted, copy)?,
        }
        ensure!(count == wanted, "a read gave {count} documents, not {wanted}");
        Ok(())
    }

    fn calls<T: SeatTable>(self, trial: &Trial, table: &T) -> Result<Taken> {
        let refresh = |op| self.seat(mix(op) % self.rows(), now_ms() + HOUR_MS, false);
        let mut taken = vec![
            (Measure::Fill, self.fill(trial, table)?),
            (Measure::Overwrite, self.write(trial, table, self.rows() / 5, refresh)?),
        ];
        table.settle()?;
        for measure in [Measure::Get, Measure::Scan, Measure::IndexScan, Measure::ShortIndexScan] {
            let read = |reader: &mut _, buffer: &mut _, mut ops: std::ops::Range<u64>| {
                ops.try_for_each(|op| self.read((table, reader), measure, op, buffer))
            };
            let rate = trial.warm(|limit| {
                trial.workloads.crew.with_clients(|| table.reader(), limit, 10, read)
            });
            taken.push((measure, rate?));
        }
        Ok(taken)
    }

    /// Beside a full table, times the way from each lease's end to its subscriber.
    fn leases(self, trial: &Trial, table: &NeapTable) -> Result<Taken> {
        let figure = self.fill(trial, table)?;
        let (count, start) = (self.rows() / 10, now());
        let write = || {
            (0..count).try_for_each(|lease| {
                thread::sleep(
                    (start + Duration::from_millis(lease / EXPIRIES_PER_MS)).saturating_sub(now()),
                );
                let until = start.as_millis() as u64 + lease / EXPIRIES_PER_MS + LEASE_MS;
                table.upsert(&self.seat(self.rows() + lease, until, true)).map(drop)
            })
        };
        let mut delays = Vec::new();
        thread::scope(|scope| {
            let writer = scope.spawn(write);
            while delays.len() < count as usize {
                table.take_expired(|json| {
                    delays.push(until(json).and_then(|end| now().checked_sub(end)))
                })?;
            }
            writer.join().expect("the writer does not panic")
        })?;
        let mut delays: Vec<_> =
            delays.into_iter().collect::<Option<_>>().context("a row expired early")?;
        delays.sort();
        let at = |percent: usize| Figure {
            value: delays[(delays.len() - 1) * percent / 100].as_secs_f64(),
            ..figure
        };
        Ok(vec![
            (Measure::MedianDelay, at(50)),
            (Measure::P99Delay, at(99)),
            (Measure::MaxDelay, at(100)),
        ])
    }

    /// Times the way until the last expiry has been acknowledged, while a thread reads other rows.
    fn drain(self, trial: &Trial, table: &NeapTable) -> Result<Taken> {
        let (live, is_done) = (Self { groups: self.groups.div_ceil(10) }, AtomicBool::new(false));
        live.fill(trial, table)?;
        let end = now_ms() + LEASE_MS + self.rows() * LEAD_MICROS_PER_ROW / 1000;
        let figure =
            self.write(trial, table, self.rows(), |row| self.seat(live.rows() + row, end, true))?;
        let end = Duration::from_millis(end);
        thread::sleep(end.checked_sub(now()).context("the writes outlasted their deadline")?);

        let read = || {
            let (mut buffer, mut gets) = (vec![0; 1024], 0);
            while !is_done.load(Relaxed) {
                live.read((table, &mut ()), Measure::Get, gets, &mut buffer)?;
                gets += 1;
            }
            anyhow::Ok(gets)
        };
        let (seconds, gets) = thread::scope(|scope| {
            let (reader, mut left, mut outcome) = (scope.spawn(read), self.rows(), Ok(()));
            while left > 0 && outcome.is_ok() {
                outcome = table.take_expired(|_| left -= 1);
            }
            is_done.store(true, Relaxed);
            outcome?;
            anyhow::Ok((
                (now() - end).as_secs_f64(),
                reader.join().expect("the reader does not panic")?,
            ))
        })?;
        let rate = Figure { value: gets as f64 / seconds, ..figure };
        Ok(vec![(Measure::MaxDelay, Figure { value: seconds, ..figure }), (Measure::Get, rate)])
    }
}

fn until(json: &[u8]) -> Option<Duration> {
    let digits =
        str::from_utf8(json).ok()?.split_once(r#""until":"#)?.1.split([',', '}']).next()?;
    digits.parse().ok().map(Duration::from_millis)
}

pub fn run(work: TableWork, engine: EngineName, trial: &Trial) -> Result<Taken> {
    let seats = Seats { groups: trial.load.dataset.keys.div_ceil(GROUP_ROWS) };
    if engine == EngineName::Neap {
        let table = NeapTable::open(trial.open()?)?;
        return match work {
            TableWork::Calls => seats.calls(trial, &table),
            TableWork::Leases => seats.leases(trial, &table),
            TableWork::Drain => seats.drain(trial, &table),
        };
    }
    // Which layout suits SQLite better depends on the call.
    let [plain, clustered] =
        [("plain", ""), ("clustered", "WITHOUT ROWID")].map(|(file, layout)| {
            seats.calls(
                trial,
                &Sqlite::create(&trial.dir.join(file), trial.load.durability, layout)?,
            )
        });
    let better = |(a, b): ((_, Figure), (_, Figure))| if a.1.value > b.1.value { a } else { b };
    Ok(plain?.into_iter().zip(clustered?).map(better).collect())
}
