//! BingoDB's YAML, with a few settings more.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::str::FromStr;

use lapin::uri::AMQPUri;
use neap::table::{Definition, FieldType, IndexKeys};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::statistics;

#[derive(Clone, Default)]
pub struct Config {
    pub address: Option<String>,
    /// Whether requests are logged to standard output.
    pub logs: bool,
    pub amqp: Option<Amqp>,
    /// Settings that mean nothing here.
    pub ignored: Vec<String>,
    pub(crate) metrics_interval_ms: Option<NonZero<u32>>,
    pub(crate) tables: BTreeMap<String, TableConfig>,
}

/// Where expiries are published.
#[derive(Clone)]
pub struct Amqp {
    pub(crate) broker: AMQPUri,
    pub(crate) queue: String,
}

#[derive(Clone)]
pub(crate) struct TableConfig {
    pub definition: Definition,
    pub metrics: Option<Metrics>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Metrics {
    pub ttl: NonZero<u64>,
    pub interval: NonZero<u32>,
}

/// The file as it is written, where any setting may be left blank.
mod written {
    use super::*;

    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct File {
        pub server: Option<Server>,
        pub amqp: Option<Amqp>,
        pub tables: Option<BTreeMap<String, Table>>,
    }

    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    pub struct Server {
        pub addr: Option<String>,
        pub logging: Option<bool>,
        pub metrics_interval: Option<NonZero<u32>>,
        #[serde(flatten)]
        pub others: BTreeMap<String, IgnoredAny>,
    }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Amqp {
        pub url: Option<String>,
        pub queue: String,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    pub struct Table {
        pub fields: BTreeMap<String, FieldType>,
        pub hash_key: String,
        pub sort_key: Option<String>,
        pub expire_key: Option<String>,
        pub expire_key_required: Option<bool>,
        pub sub_indices: Option<BTreeMap<String, IndexKeys>>,
        pub event_ttl: Option<u64>,
        pub metrics: Option<Metrics>,
    }
}

impl FromStr for Config {
    type Err = String;

    fn from_str(yaml: &str) -> Result<Self, String> {
        // A snippet of the file might show a password.
        let options = serde_saphyr::options! { with_snippet: false };
        let file = serde_saphyr::from_str_with_options::<Option<written::File>>(yaml, options);
        let file = file.map_err(|cause| explain(&cause, yaml))?.unwrap_or_default();
        let server = file.server.unwrap_or_default();
        let mut tables = BTreeMap::new();
        for (name, table) in file.tables.unwrap_or_default() {
            let table =
                TableConfig::new(table).map_err(|cause| format!("table {name:?}: {cause}"))?;
            tables.insert(name, table);
        }
        let mut kept = tables
            .iter()
            .filter(|it| it.1.metrics.is_some())
            .map(|it| statistics::table_name(it.0));
        if let Some(name) =
            kept.find(|name| tables.contains_key(name) || name == statistics::SYSTEM_TABLE)
        {
            return Err(format!("the name {name:?} is needed for two tables"));
        }
        Ok(Self {
            address: given(server.addr),
            logs: server.logging == Some(true),
            amqp: file.amqp.map(Amqp::new).transpose()?,
            ignored: server.others.into_keys().filter(|name| name != "mode").collect(),
            metrics_interval_ms: server.metrics_interval,
            tables,
        })
    }
}

impl Amqp {
    fn new(written::Amqp { url, queue }: written::Amqp) -> Result<Self, String> {
        let url = given(url).or_else(|| std::env::var("NEAP_AMQP_URL").ok());
        let url = url.ok_or("amqp needs a url, here or in NEAP_AMQP_URL")?;
        // The cause would show the password.
        let broker =
            url.parse().map_err(|_| "the AMQP url is not amqp://USER:PASSWORD@HOST:PORT/VHOST")?;
        if !(1..=255).contains(&queue.len()) {
            return Err("the AMQP queue's name must have 1 to 255 bytes".into());
        }
        Ok(Self { broker, queue })
    }
}

impl TableConfig {
    fn new(table: written::Table) -> Result<Self, String> {
        let mut definition = Definition::new(table.fields, table.hash_key);
        definition.sort_key = given(table.sort_key);
        definition.expire_key = given(table.expire_key);
        definition.expire_key_required = table.expire_key_required == Some(true);
        definition.sub_indices = table.sub_indices.unwrap_or_default();
        for keys in definition.sub_indices.values_mut() {
            keys.sort_key = given(keys.sort_key.take());
        }
        definition.event_ttl_ms = table.event_ttl.unwrap_or(definition.event_ttl_ms);
        definition.check().map_err(|error| error.to_string())?;
        if table.metrics.is_some() && statistics::OWN_FIELDS.contains(&&*definition.hash_key) {
            return Err(format!("its metrics have a field {:?} of their own", definition.hash_key));
        }
        Ok(Self { definition, metrics: table.metrics })
    }

    pub fn metrics_definition(&self) -> Option<Definition> {
        let Definition { hash_key, fields, .. } = &self.definition;
        self.metrics.map(|_| statistics::definition(hash_key, fields[hash_key], "count"))
    }
}

/// The fault, and its line as it is written unless that may hold a password.
fn explain(fault: &serde_saphyr::Error, yaml: &str) -> String {
    let message = fault.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let line =
        fault.location().and_then(|at| yaml.lines().nth((at.line() as usize).checked_sub(1)?));
    match line.filter(|line| !line.contains('@')) {
        Some(line) => format!("{message}: {line:?}"),
        None => message,
    }
}

/// BingoDB takes an empty setting for none.
fn given(setting: Option<String>) -> Option<String> {
    setting.filter(|text| !text.is_empty())
}
