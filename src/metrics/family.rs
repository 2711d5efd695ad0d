//! One metric with all its series, and the two forms in which it is handed over.

use std::collections::BTreeMap;

use prometheus::proto::{self, MetricFamily, MetricType};

use super::histogram::Distribution;

/// One line of Prometheus's text format. A histogram has several, whose names end in `_bucket`,
/// `_sum` and `_count`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// Such as `neap_calls_total`.
    pub name: String,
    /// No value is empty.
    pub labels: BTreeMap<&'static str, String>,
    /// A count, a number of bytes or a number of seconds.
    pub value: f64,
}

type Labels = BTreeMap<&'static str, String>;

pub struct Family {
    pub name: String,
    pub help: &'static str,
    pub label_names: &'static [&'static str],
    kind: MetricType,
    numbers: BTreeMap<Labels, f64>,
    distributions: BTreeMap<Labels, Distribution>,
}

impl Family {
    pub fn counter(name: &str, label_names: &'static [&'static str], help: &'static str) -> Self {
        let (name, kind) = (format!("neap_{name}"), MetricType::COUNTER);
        Self { name, help, label_names, kind, numbers: [].into(), distributions: [].into() }
    }

    pub fn gauge(name: &str, label_names: &'static [&'static str], help: &'static str) -> Self {
        Self { kind: MetricType::GAUGE, ..Self::counter(name, label_names, help) }
    }

    pub fn histogram(name: &str, label_names: &'static [&'static str], help: &'static str) -> Self {
        Self { kind: MetricType::HISTOGRAM, ..Self::counter(name, label_names, help) }
    }

    /// To Prometheus an empty label is an absent one.
    fn labels<const N: usize>(&self, values: [&str; N]) -> Labels {
        debug_assert_eq!(N, self.label_names.len());
        let pairs = self.label_names.iter().zip(values).filter(|(_, value)| !value.is_empty());
        pairs.map(|(&name, value)| (name, value.into())).collect()
    }

    /// Gives it these series. Those with the same labels are added up.
    pub fn with<'a, const N: usize>(
        mut self,
        series: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) -> Self {
        for (values, number) in series {
            *self.numbers.entry(self.labels(values)).or_default() += number;
        }
        self
    }

    pub fn with_one(self, number: f64) -> Self {
        self.with([([], number)])
    }

    pub fn with_distributions<'a, const N: usize>(
        mut self,
        series: impl IntoIterator<Item = ([&'a str; N], Distribution)>,
    ) -> Self {
        for (values, distribution) in series {
            self.distributions.insert(self.labels(values), distribution);
        }
        self
    }

    /// Appends its samples, each with the label `db`.
    pub fn flatten(self, db: &str, samples: &mut Vec<Sample>) {
        let mut push = |suffix: &str, labels: &Labels, bound: Option<String>, value: f64| {
            let mut labels = labels.clone();
            labels.extend([("db", db.into())].into_iter().chain(bound.map(|bound| ("le", bound))));
            samples.push(Sample { name: format!("{}{suffix}", self.name), labels, value });
        };
        self.numbers.iter().for_each(|(labels, &number)| push("", labels, None, number));
        for (labels, Distribution { buckets, count, sum }) in &self.distributions {
            for (bound, count) in buckets {
                push("_bucket", labels, Some(bound.to_string()), *count as f64);
            }
            push("_bucket", labels, Some("+Inf".into()), *count as f64);
            push("_sum", labels, None, *sum);
            push("_count", labels, None, *count as f64);
        }
    }

    /// `None` if it has no series.
    pub fn into_proto(self, db: &str) -> Option<MetricFamily> {
        let labelled = |mut labels: Labels| {
            labels.insert("db", db.into());
            proto::Metric::from_label(labels.into_iter().map(label_pair).collect())
        };
        let numbers = self.numbers.into_iter().map(|(labels, number)| {
            let mut metric = labelled(labels);
            if self.kind == MetricType::COUNTER {
                let mut counter = proto::Counter::default();
                counter.set_value(number);
                metric.set_counter(counter);
            } else {
                let mut gauge = proto::Gauge::default();
                gauge.set_value(number);
                metric.set_gauge(gauge);
            }
            metric
        });
        let distributions = self.distributions.into_iter().map(|(labels, distribution)| {
            let mut metric = labelled(labels);
            metric.set_histogram(histogram(distribution));
            metric
        });

        let mut family = MetricFamily::default();
        family.set_name(self.name);
        family.set_help(self.help.into());
        family.set_field_type(self.kind);
        family.set_metric(numbers.chain(distributions).collect());
        Some(family).filter(|family| !family.get_metric().is_empty())
    }
}

fn label_pair((name, value): (&str, String)) -> proto::LabelPair {
    let mut pair = proto::LabelPair::default();
    pair.set_name(name.into());
    pair.set_value(value);
    pair
}

fn histogram(Distribution { buckets, count, sum }: Distribution) -> proto::Histogram {
    let bucket = |(bound, count)| {
        let mut bucket = proto::Bucket::default();
        bucket.set_upper_bound(bound);
        bucket.set_cumulative_count(count);
        bucket
    };
    let mut histogram = proto::Histogram::default();
    histogram.set_bucket(buckets.into_iter().map(bucket).collect());
    histogram.set_sample_count(count);
    histogram.set_sample_sum(sum);
    histogram
}
