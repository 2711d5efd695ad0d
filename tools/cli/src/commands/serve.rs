//! Serves a database.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, ValueHint};
use neap::Db;
use neap::replication::Role;
use neap_replication::Node;
use neap_server::{Server, Settings};
use neap_service::{Config, Gauges, Replicated, Service};

use crate::database::Database;
use crate::failure::{Code, Failure, Result};
use crate::output;

const DEFAULT_ADDRESS: &str = "127.0.0.1:4052";

/// Serve a database's tables and key spaces over HTTP
///
/// A missing database is made. GET /openapi.json describes the routes. Every flag takes one dash or
/// two.
#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    database: Database,
    /// A YAML file, as BingoDB's, with tables to create and where to publish expiries
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    /// Where to listen [default: the file's server.addr, or 127.0.0.1:4052]
    #[arg(long, value_name = "HOST:PORT")]
    addr: Option<String>,
    /// Append a line for each request to this file, or with - to standard output
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    log: Option<PathBuf>,
    #[command(flatten)]
    server: Settings,
    #[command(flatten)]
    replication: neap_replication::Settings,
}

impl Serve {
    pub fn run(self) -> Result {
        let usage = |message| Failure::new(Code::Usage, message);
        let config =
            self.config.as_deref().map(read_config).transpose().map_err(usage)?.unwrap_or_default();
        let address = self.addr.or(config.address.clone()).unwrap_or(DEFAULT_ADDRESS.into());
        let log = self.log.as_deref().or(config.logs.then_some(Path::new("-")));
        let server = Server::new(&self.server, &address, log).map_err(usage)?;

        let plan = self
            .replication
            .plan(&self.server, server.door())
            .map_err(|cause| usage(cause.to_string()))?;

        let options = self.database.options.on_event(|event| {
            if event.level <= neap::Level::Warn {
                output::warn(event.message);
            }
        });
        let dir = &self.database.dir;
        let served = match plan {
            Some(plan) => {
                as_node(server, Node::open(dir, options, plan, output::warn)?, config, dir)
            }
            None => alone(server, Db::open(dir, options)?, config, dir),
        };
        served?.map_err(|cause| {
            Failure::new(Code::Other, format!("cannot serve at {address}: {cause}"))
        })
    }
}

fn alone(server: Server, db: Db, config: Config, dir: &Path) -> Result<io::Result<()>> {
    if db.role() != Role::Alone {
        return Err(Failure::new(
            Code::Usage,
            "to replicate, give --replication-addr, --follow or --etcd",
        ));
    } else if db.replica()?.epoch > 0 && !db.is_read_only() {
        output::warn(
            "This was a replica. Once it has been written to, it cannot follow its primary.",
        );
    }
    server.metrics().include(db.metrics()?);
    let service = Arc::new(Service::open(db.clone(), &config, output::warn)?);
    server.metrics().include(Gauges::new(service.clone()));
    let background = service.start(config, output::warn);
    let served = background.and_then(|_background| server.run(service, |url| announce(dir, url)));
    Ok(db.close().map(|()| served)?)
}

fn as_node(server: Server, node: Arc<Node>, config: Config, dir: &Path) -> Result<io::Result<()>> {
    let service = Replicated::new(node.clone(), config);
    server.metrics().include(service.metrics());
    let ready =
        |url: &str| node.start(url).map_err(io::Error::other).and_then(|()| announce(dir, url));
    let served = service.start(output::warn).and_then(|_background| server.run(service, ready));
    Ok(node.stop().map(|()| served)?)
}

fn announce(dir: &Path, url: &str) -> io::Result<()> {
    output::warn(&format!("Serving {dir:?} at {url}"));
    Ok(())
}

fn read_config(path: &Path) -> Result<Config, String> {
    let text = File::open(path).and_then(neap_lines::unpack).and_then(io::read_to_string);
    let config = text.map_err(|cause| cause.to_string()).and_then(|text| text.parse::<Config>());
    let config = config.map_err(|cause| format!("{path:?}: {cause}"))?;
    for name in &config.ignored {
        output::warn(&format!("{path:?}: the server has no setting {name:?}"));
    }
    Ok(config)
}
