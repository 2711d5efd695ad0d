//! What a server counts, for Prometheus and for its own pages.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::core::Collector;
use prometheus::local::{LocalHistogram, LocalIntCounterVec};
use prometheus::{
    Histogram, HistogramOpts, IntCounterVec, IntGauge, Opts, Registry, TEXT_FORMAT, TextEncoder,
    exponential_buckets,
};
use thread_local::ThreadLocal;

use crate::{Refusal, Response, Result, StatusCode, respond};

pub struct Metrics {
    registry: Registry,
    start: Instant,
    responses: IntCounterVec,
    durations: Histogram,
    pub(crate) connections: IntGauge,
    /// Each thread counts by itself until somebody looks, so that none waits for a cache line.
    unflushed: ThreadLocal<Box<Mutex<(LocalIntCounterVec, LocalHistogram)>>>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let make = || {
            let responses = Opts::new("neap_http_responses_total", "Responses, by their status.");
            let durations = HistogramOpts::new(
                "neap_http_response_seconds",
                "The time from a request's head until its response's head is ready.",
            );
            prometheus::Result::Ok(Self {
                registry: Registry::new(),
                start: Instant::now(),
                unflushed: ThreadLocal::new(),
                responses: IntCounterVec::new(responses, &["status"])?,
                durations: Histogram::with_opts(
                    durations.buckets(exponential_buckets(4e-6, 4.0, 12)?),
                )?,
                connections: IntGauge::new("neap_http_connections", "Open connections.")?,
            })
        };
        let metrics = make().expect("the metrics are well formed");
        metrics.include(metrics.responses.clone());
        metrics.include(metrics.durations.clone());
        metrics.include(metrics.connections.clone());
        metrics
    }

    /// Adds the app's own, such as a database's.
    pub fn include(&self, collector: impl Collector + 'static) {
        self.registry.register(Box::new(collector)).expect("each is included once");
    }

    pub(crate) fn count(&self, status: StatusCode, took: Duration) {
        let new = || Mutex::new((self.responses.local(), self.durations.local())).into();
        let (responses, durations) = &mut *self.unflushed.get_or(new).lock();
        responses.with_label_values(&[status.as_str()]).inc();
        durations.observe(took.as_secs_f64());
    }

    fn flush(&self) {
        for counts in &self.unflushed {
            let (responses, durations) = &*counts.lock();
            responses.flush();
            durations.flush();
        }
    }

    /// The page that Prometheus scrapes.
    pub fn page(&self) -> Result<Response> {
        self.flush();
        let text = TextEncoder::new().encode_to_string(&self.registry.gather());
        Ok(respond(TEXT_FORMAT, text.map_err(Refusal::internal)?.into_bytes()))
    }

    pub fn uptime(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn responses_by_status(&self) -> BTreeMap<String, u64> {
        self.flush();
        let families = self.responses.collect();
        let series = families.iter().flat_map(|family| family.get_metric());
        series
            .map(|one| (one.get_label()[0].value().into(), one.get_counter().get_value() as u64))
            .collect()
    }

    pub fn mean_response_seconds(&self) -> f64 {
        self.flush();
        self.durations.get_sample_sum() / self.durations.get_sample_count().max(1) as f64
    }
}
