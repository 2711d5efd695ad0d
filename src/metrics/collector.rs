//! Hands a database's metrics to Prometheus.

use std::sync::{Arc, OnceLock, Weak};

use prometheus::TextEncoder;
use prometheus::core::{Collector as Collect, Desc};
use prometheus::proto::MetricFamily;

use super::family::Family;
use super::{Sample, report};
use crate::Result;
use crate::engine::Engine;

/// A database's metrics, for a [`prometheus::Registry`]. Each carries the database's path in the
/// label `db`. It does not keep the database open, and yields nothing once that is closed.
#[derive(Clone)]
pub struct Collector {
    engine: Weak<Engine>,
    name: String,
    descs: OnceLock<Vec<Desc>>,
}

impl Collector {
    pub(crate) fn new(engine: &Arc<Engine>) -> Result<Self> {
        engine.check_open()?;
        let name = engine.folder.path().to_string_lossy().into_owned();
        Ok(Self { engine: Arc::downgrade(engine), name, descs: OnceLock::new() })
    }

    /// Has the label `db` hold `name` in place of the path. One registry takes each name once.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), descs: OnceLock::new(), ..self }
    }

    /// The metrics in Prometheus's text format.
    pub fn to_text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.collect()).expect("every family has a series")
    }

    /// The metrics as numbers, in the order of [`to_text`](Self::to_text).
    pub fn samples(&self) -> Vec<Sample> {
        let mut samples = Vec::new();
        self.families().into_iter().for_each(|family| family.flatten(&self.name, &mut samples));
        samples
    }

    fn families(&self) -> Vec<Family> {
        self.engine.upgrade().and_then(|engine| report::families(&engine).ok()).unwrap_or_default()
    }
}

impl Collect for Collector {
    fn desc(&self) -> Vec<&Desc> {
        let describe = |Family { name, help, label_names, .. }| {
            let labels = label_names.iter().map(|&name| name.into()).collect();
            Desc::new(name, help.into(), labels, [("db".into(), self.name.clone())].into())
                .expect("the names are well formed")
        };
        self.descs
            .get_or_init(|| self.families().into_iter().map(describe).collect())
            .iter()
            .collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        self.families().into_iter().filter_map(|family| family.into_proto(&self.name)).collect()
    }
}
