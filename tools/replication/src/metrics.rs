//! What Prometheus is told of replication. Averages hide the tail, so these are histograms.

use std::time::Duration;

use neap::replication::{Role, commit_sizes};
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Histogram, HistogramOpts, HistogramVec, IntGaugeVec, Opts, exponential_buckets};

use crate::Report;

pub struct Metrics {
    all: [HistogramVec; 4],
    pub primary: Side,
    pub backup: Side,
}

pub struct Side {
    seconds: Histogram,
    entry_bytes: Histogram,
    batch_bytes: Histogram,
    batch_entries: Histogram,
}

impl Metrics {
    pub fn new() -> Self {
        let seconds = "On a primary, the time from sending a batch to its acknowledgement. On a backup, that to apply and sync one.";
        let all = [
            ("duration_seconds", seconds, (50e-6, 2.0, 18)),
            ("entry_bytes", "The size of a commit.", (16.0, 4.0, 14)),
            ("batch_bytes", "The size of a batch of commits.", (64.0, 4.0, 13)),
            ("batch_entries", "The commits in a batch.", (1.0, 2.0, 16)),
        ];
        let all = all.map(|(name, help, (start, factor, count))| {
            let buckets = exponential_buckets(start, factor, count).expect("they rise");
            let options = HistogramOpts::new(format!("neap_replication_{name}"), help);
            HistogramVec::new(options.buckets(buckets), &["side"]).expect("it is well formed")
        });
        let side = |name| {
            let [seconds, entry_bytes, batch_bytes, batch_entries] =
                all.each_ref().map(|it| it.with_label_values(&[name]));
            Side { seconds, entry_bytes, batch_bytes, batch_entries }
        };
        Self { primary: side("primary"), backup: side("backup"), all }
    }

    pub fn collect(&self, report: Option<Report>) -> Vec<MetricFamily> {
        let mut families: Vec<_> = self.all.iter().flat_map(Collector::collect).collect();
        let Some(report) = report else { return families };
        let mut add = |name: &str, help: &str, labels: &[&str], series: &[(&[&str], u64)]| {
            let options = Opts::new(format!("neap_replication_{name}"), help);
            let gauge = IntGaugeVec::new(options, labels).expect("it is well formed");
            series
                .iter()
                .for_each(|(labels, value)| gauge.with_label_values(labels).set(*value as i64));
            families.extend(gauge.collect());
        };
        let leads = report.role == Report::name_of(Role::Primary);
        add("is_primary", "Whether the node is the primary.", &[], &[(&[], leads.into())]);
        add("epoch", "The latest epoch that the node has seen.", &[], &[(&[], report.epoch)]);
        add(
            "backups",
            "The backups that are connected to the node.",
            &[],
            &[(&[], report.backups.len() as u64)],
        );
        let unconfirmed = report.sequence.saturating_sub(report.confirmed);
        add(
            "unconfirmed_commits",
            "Commits in the log that cannot be read yet.",
            &[],
            &[(&[], unconfirmed)],
        );
        let lags = report.backups.iter().map(|backup| ([&*backup.url], backup.lag));
        let lags: Vec<_> = lags.chain(report.lag.map(|lag| ([&*report.url], lag))).collect();
        let lags: Vec<_> = lags.iter().map(|(labels, lag)| (&labels[..], *lag)).collect();
        add("lag_commits", "The primary's commits that a backup lacks.", &["backup"], &lags);
        families
    }
}

impl Side {
    /// Counts a batch, and returns whether it has any commit.
    pub fn count(&self, batch: &[u8]) -> bool {
        let sizes = commit_sizes(batch).inspect(|&size| self.entry_bytes.observe(size as f64));
        let entries = sizes.count();
        if entries > 0 {
            self.batch_bytes.observe(batch.len() as f64);
            self.batch_entries.observe(entries as f64);
        }
        entries > 0
    }

    pub fn took(&self, time: Duration) {
        self.seconds.observe(time.as_secs_f64());
    }
}
