//! Hands a database's metrics to Prometheus.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use prometheus::core::{Collector as Collect, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{IntCounterVec, IntGauge, TextEncoder};

use super::{Answer, Call, Tally, Written, opts, valid};
use crate::Result;
use crate::engine::Engine;
use crate::folder::Files;

/// A database's metrics, for a [`prometheus::Registry`]. Each carries the database's path in the
/// label `db`. It does not keep the database open, and yields nothing once that is closed.
#[derive(Clone)]
pub struct Collector {
    engine: Weak<Engine>,
    descs: Vec<Desc>,
}

impl Collector {
    pub(crate) fn new(engine: &Arc<Engine>) -> Result<Self> {
        let metrics = gather(engine)?;
        let descs = metrics.iter().flat_map(|metric| metric.desc()).cloned().collect();
        Ok(Self { engine: Arc::downgrade(engine), descs })
    }

    /// The metrics in Prometheus's text format.
    pub fn to_text(&self) -> String {
        let mut families = self.collect();
        families.sort_by(|a, b| a.name().cmp(b.name()));
        valid(TextEncoder::new().encode_to_string(&families))
    }
}

impl Collect for Collector {
    fn desc(&self) -> Vec<&Desc> {
        self.descs.iter().collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let metrics = self.engine.upgrade().and_then(|engine| gather(&engine).ok());
        let families = metrics.iter().flatten().flat_map(|metric| metric.collect());
        families.filter(|family| !family.get_metric().is_empty()).collect()
    }
}

fn gather(engine: &Engine) -> Result<Vec<Box<dyn Collect>>> {
    let version = engine.with_version(|version| Ok(version.clone()))?;
    let metrics = &engine.metrics;
    let opts = |name, help| opts(&metrics.database, name, help);
    let tallied = |name, help, label, values: &[&str], counts: fn(&Tally) -> &[AtomicU64]| {
        let counters = valid(IntCounterVec::new(opts(name, help), &[label]));
        for (index, value) in values.iter().enumerate() {
            let total =
                metrics.tallies.iter().map(|tally| counts(tally)[index].load(Relaxed)).sum();
            counters.with_label_values(&[value]).inc_by(total);
        }
        Box::new(counters) as Box<dyn Collect>
    };
    let gauge = |name, help, value: usize| {
        let gauge = valid(IntGauge::with_opts(opts(name, help)));
        gauge.set(value as i64);
        Box::new(gauge) as Box<dyn Collect>
    };

    let spaces = || version.spaces.values();
    let runs = || spaces().flat_map(|space| space.shards.runs());
    let index_files: Files = runs().map(|run| (run.file().id(), run.file().clone())).collect();
    let bytes = |files: &Files| files.values().map(|file| file.size()).sum();
    let shards = version.user_spaces().map(|space| space.shards.as_slice().len()).sum();
    let pending = spaces().map(|space| space.deltas.len() - 1).max().unwrap_or(0);
    Ok(vec![
        tallied("calls_total", "Calls by the user.", "call", Call::LABELS, |tally| &tally.calls),
        tallied("lookups_total", "Keys looked up.", "answered_by", Answer::LABELS, |tally| {
            &tally.answers
        }),
        tallied("written_bytes_total", "Bytes written.", "kind", Written::LABELS, |tally| {
            &tally.written
        }),
        gauge("spaces", "Key spaces.", version.user_spaces().count()),
        gauge("shards", "Shards of the index.", shards),
        gauge("runs", "Runs of the index.", runs().count()),
        gauge("pending_checkpoints", "Generations that wait to enter the index.", pending),
        gauge("log_segments", "Files of the log.", version.segments.len()),
        gauge("log_bytes", "Size of the log's files.", bytes(&version.segments)),
        gauge("index_bytes", "Size of the index's files.", bytes(&index_files)),
        gauge("memory_used_bytes", "Memory counted against the budget.", engine.budget.used()),
        gauge("memory_budget_bytes", "The memory budget.", engine.budget.limit()),
        gauge(
            "failed",
            "1 if a failure has stopped writes.",
            engine.folder.check_sound().is_err().into(),
        ),
        Box::new(metrics.call_seconds.clone()),
        Box::new(metrics.task_seconds.clone()),
        Box::new(metrics.commits_per_sync.clone()),
        Box::new(metrics.stall_seconds.clone()),
        Box::new(metrics.background_errors.clone()),
        Box::new(metrics.open_seconds.clone()),
        Box::new(metrics.replayed_commits.clone()),
    ])
}
