//! BingoDB's metrics tables: `_T` counts the rows of each hash key of `T`, and `_metrics` counts calls.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::{join, join_all};
use neap::Result;
use neap::limits::MAX_PAGE_DOCUMENTS;
use neap::table::{Definition, FieldType, Key, Table};
use serde_json::json;
use tokio::time::sleep;

use crate::Service;
use crate::config::{Config, TableConfig};

pub const SYSTEM_TABLE: &str = "_metrics";
pub const OWN_FIELDS: [&str; 3] = ["count", "time", "expireAt"];
const SYSTEM_INTERVAL_MS: u32 = 60_000;
const SYSTEM_TTL_MS: u64 = 3 * 60 * 60 * 1000;

/// Requests since they were last recorded.
#[derive(Default)]
pub struct Calls {
    pub get: AtomicU64,
    pub put: AtomicU64,
    pub remove: AtomicU64,
    pub scan: AtomicU64,
}

pub fn table_name(of: &str) -> String {
    format!("_{of}")
}

/// A table of one `number` for each hash key and time.
pub fn definition(hash_key: &str, kind: FieldType, number: &str) -> Definition {
    let integers = [number, "time", "expireAt"].map(|name| (name.into(), FieldType::Integer));
    let fields = integers.into_iter().chain([(hash_key.into(), kind)]).collect();
    let mut definition = Definition::new(fields, hash_key);
    (definition.sort_key, definition.expire_key) = (Some("time".into()), Some("expireAt".into()));
    definition.event_ttl_ms = 0;
    definition
}

pub fn system_definition() -> Definition {
    definition("key", FieldType::String, "value")
}

/// Whether the table is one of these, perhaps from an earlier configuration.
pub fn is_own(table: &Table) -> Result<bool> {
    Ok(table.name().starts_with('_') && table.definition()?.event_ttl_ms == 0)
}

pub async fn record(service: Arc<Service>, config: Config, warn: fn(&str)) {
    let service = &*service;
    let by_table = config.tables.iter().filter_map(|(name, table)| {
        let metrics = table.metrics?;
        Some(every(metrics.interval.get(), warn, move || {
            record_table(service, name, table, metrics.ttl.get())
        }))
    });
    let mut last_ids = HashMap::new();
    let _ = count_expiries(service, &mut last_ids);
    let interval_ms = config.metrics_interval_ms.map_or(SYSTEM_INTERVAL_MS, |ms| ms.get());
    join(join_all(by_table), every(interval_ms, warn, || record_system(service, &mut last_ids)))
        .await;
}

/// Of failures in a row, only the first is told.
async fn every(interval_ms: u32, warn: fn(&str), mut work: impl FnMut() -> Result<()>) {
    let mut was_failing = false;
    loop {
        sleep(Duration::from_millis(interval_ms.into())).await;
        let outcome = work();
        if let (Err(error), false) = (&outcome, was_failing) {
            warn(&format!("Cannot record metrics: {error}"));
        }
        was_failing = outcome.is_err();
    }
}

/// A metrics table that has been dropped starts again.
fn record_table(service: &Service, name: &str, config: &TableConfig, ttl_ms: u64) -> Result<()> {
    let wanted = service.tables.get(name).zip(config.metrics_definition());
    let Some((counted, definition)) = wanted else { return Ok(()) };
    let name = table_name(name);
    let table =
        service.tables.get(&name).map_or_else(|| service.tables.define(&name, &definition), Ok)?;
    let mut rows = Rows::new(&table, "count", ttl_ms)?;
    counted.count_by_hash(|hash, count| rows.add(hash, count))?;
    rows.flush()
}

fn record_system(service: &Service, last_ids: &mut HashMap<String, u64>) -> Result<()> {
    if service.tables.all().is_empty() {
        return Ok(());
    }
    let make = || service.tables.define(SYSTEM_TABLE, &system_definition());
    let table = service.tables.get(SYSTEM_TABLE).map_or_else(make, Ok)?;
    let (mut rows, Calls { get, put, remove, scan }) =
        (Rows::new(&table, "value", SYSTEM_TTL_MS)?, &service.calls);
    for (key, calls) in [("get", get), ("put", put), ("remove", remove), ("scan", scan)] {
        rows.add(key.into(), calls.swap(0, Relaxed))?;
    }
    rows.add("expire".into(), count_expiries(service, last_ids)?)?;
    for table in service.tables.all() {
        rows.add(format!("#{}", table.name()).into(), table.count()?)?;
    }
    rows.flush()
}

/// How many rows of users' tables have expired since `last_ids` were noted.
fn count_expiries(service: &Service, last_ids: &mut HashMap<String, u64>) -> Result<u64> {
    let (before, mut count) = (std::mem::take(last_ids), 0);
    for table in service.tables.all() {
        if !is_own(&table)? {
            // The name alone might be that of a table which has been dropped since.
            let (first, last) = table.expiry_ids()?.into_inner();
            count += last - before.get(table.name()).map_or(first - 1, |&id| id.max(first - 1));
            last_ids.insert(table.name().into(), last);
        }
    }
    Ok(count)
}

/// The rows of one moment, on their way into a metrics table.
struct Rows<'a> {
    table: &'a Table,
    hash_key: String,
    number: &'a str,
    time: u64,
    ttl_ms: u64,
    upserts: Vec<serde_json::Value>,
}

impl<'a> Rows<'a> {
    fn new(table: &'a Table, number: &'a str, ttl_ms: u64) -> Result<Self> {
        let time =
            table.db().now()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let hash_key = table.definition()?.hash_key;
        Ok(Self { table, hash_key, number, time, ttl_ms, upserts: Vec::new() })
    }

    fn add(&mut self, hash: Key<'_>, number: u64) -> Result<()> {
        let end = self.time.saturating_add(self.ttl_ms).min(i64::MAX as u64);
        let row =
            json!({&self.hash_key: hash, self.number: number, "time": self.time, "expireAt": end});
        self.upserts.push(json!({ "$set": row }));
        if self.upserts.len() < MAX_PAGE_DOCUMENTS / 10 { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        let upserts = serde_json::Value::from(std::mem::take(&mut self.upserts));
        self.table.upsert_many(&upserts.to_string()).map(drop)
    }
}
