//! What Prometheus is told of the tables.

use std::sync::Arc;

use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{IntGaugeVec, Opts};

use crate::Service;

pub struct Gauges {
    service: Arc<Service>,
    /// Only for their descriptions. Each scrape fills its own, so that nothing stale stays.
    empty: [IntGaugeVec; 2],
}

fn empty() -> [IntGaugeVec; 2] {
    let gauge = |name, help, labels: &[&str]| {
        IntGaugeVec::new(Opts::new(name, help), labels).expect("it is well formed")
    };
    let waiting = "Expiries that a subscriber has not acknowledged.";
    [
        gauge("neap_table_rows", "Rows in a table.", &["table"]),
        gauge("neap_table_waiting_expiries", waiting, &["table", "subscriber"]),
    ]
}

impl Gauges {
    pub fn new(service: Arc<Service>) -> Self {
        Self { service, empty: empty() }
    }
}

impl Collector for Gauges {
    fn desc(&self) -> Vec<&Desc> {
        self.empty.iter().flat_map(Collector::desc).collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let [rows, waiting] = empty();
        for table in self.service.tables.all() {
            let read = || {
                Ok::<_, neap::Error>((table.count()?, table.subscribers()?, table.expiry_ids()?))
            };
            let Ok((count, subscribers, ids)) = read() else { continue };
            rows.with_label_values(&[table.name()]).set(count as i64);
            for (name, position) in subscribers {
                waiting
                    .with_label_values(&[table.name(), &name])
                    .set((ids.end() - position) as i64);
            }
        }
        [rows, waiting].iter().flat_map(Collector::collect).collect()
    }
}
