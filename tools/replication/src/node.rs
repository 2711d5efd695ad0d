//! One replica: its database, and the part that it plays now.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use neap::replication::Replica;
use neap::{Db, ErrorKind, Options, Replication};
use parking_lot::Mutex;
use prometheus::proto::MetricFamily;
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::metrics::Metrics;
use crate::primary::{Primary, Quorum};
use crate::settings::{Mode, Plan, Trust};
use crate::worker::Worker;
use crate::{Report, Result, backup, cluster, copy, listener};

pub struct Node {
    pub(crate) dir: PathBuf,
    pub(crate) options: Options,
    pub(crate) min_backups: usize,
    pub(crate) trust: Trust,
    pub(crate) network: Handle,
    pub(crate) metrics: Metrics,
    pub(crate) warn: fn(&str),
    pub(crate) state: watch::Sender<State>,
    /// As a backup, how far it was behind when it last applied a batch.
    pub(crate) lag: AtomicU64,
    /// How long a request may wait for backups, or for a primary.
    pub patience: Duration,
    pub is_in_cluster: bool,
    take_over: Option<u64>,
    /// When its folder was made, which no copy of that shares.
    birth: u64,
    url: OnceLock<String>,
    /// What keeps it from its work, by whom that concerns.
    problems: Mutex<BTreeMap<&'static str, Vec<String>>>,
    plan: Mutex<Option<Plan>>,
    /// They are stopped last to first.
    workers: Mutex<Vec<Worker>>,
}

#[derive(Clone)]
pub struct State {
    pub db: Db,
    /// How many times a copy has taken the database's place.
    pub copies: u64,
    pub part: Part,
    /// False while its readers might miss writes that were acknowledged before it took its part.
    pub is_readable: bool,
}

#[derive(Clone)]
pub enum Part {
    Primary(Arc<Primary>),
    /// With the URL of its primary, if it knows one.
    Backup(Option<Arc<str>>),
}

impl Node {
    /// Opens the database in `dir`. `warn` hears of each change of part, and of what goes wrong.
    pub fn open(dir: &Path, options: Options, plan: Plan, warn: fn(&str)) -> Result<Arc<Self>> {
        let mode = if plan.min_backups == 0 {
            Replication::Asynchronous
        } else {
            Replication::Synchronous
        };
        let options = options.replication(mode).confirm_timeout(plan.ack_timeout);
        let db = copy::open_database(dir, &options)?;
        if db.is_read_only() {
            Err("a database that is opened read-only cannot be replicated")?;
        }
        let replica = db.replica()?;
        let is_readable = replica.epoch > 0 && replica.confirmed == replica.sequence;
        let (worker, network) = Worker::for_network()?;
        Ok(Arc::new(Self {
            dir: dir.into(),
            options,
            min_backups: plan.min_backups,
            trust: plan.trust.clone(),
            network,
            metrics: Metrics::new(),
            warn,
            state: watch::Sender::new(State {
                db,
                copies: 0,
                part: Part::Backup(None),
                is_readable,
            }),
            lag: 0.into(),
            patience: plan.ack_timeout,
            is_in_cluster: matches!(plan.mode, Mode::Cluster(..)),
            take_over: plan.take_over,
            birth: birth_of(dir),
            url: plan.url.clone().map_or_else(OnceLock::new, OnceLock::from),
            problems: Mutex::default(),
            plan: Some(plan).into(),
            workers: vec![worker].into(),
        }))
    }

    /// Takes up its part. Clients are served at `url`.
    pub fn start(self: &Arc<Self>, url: &str) -> Result {
        let Some(Plan { mode, listener, .. }) = self.plan.lock().take() else { return Ok(()) };
        self.url.get_or_init(|| url.into());
        let worker = match mode {
            Mode::Primary => self.lead_by_hand().map(|()| None),
            Mode::Backup(primary) => backup::follow(self, *primary).map(Some),
            Mode::Cluster(cluster, address) => cluster::join(self, *cluster, address).map(Some),
        };
        self.workers.lock().extend(worker?);
        listener.map_or(Ok(()), |(socket, door)| listener::start(self, socket, door))
    }

    /// Lets its backups catch up, gives up its part, and closes the database.
    pub fn stop(&self) -> neap::Result<()> {
        self.primary().inspect(|primary| primary.await_backups());
        while let Some(worker) = self.workers.lock().pop() {
            drop(worker);
        }
        self.db().close()
    }

    pub fn watch(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    pub fn db(&self) -> Db {
        self.state.borrow().db.clone()
    }

    pub(crate) fn url(&self) -> &str {
        self.url.get().map_or("", |url| url)
    }

    pub(crate) fn primary(&self) -> Option<Arc<Primary>> {
        match &self.state.borrow().part {
            Part::Primary(primary) => Some(primary.clone()),
            Part::Backup(_) => None,
        }
    }

    /// What tells it from other nodes, even one whose folder is a plain copy of its own.
    pub(crate) fn id(&self, own: &Replica) -> u64 {
        own.node ^ self.birth
    }

    /// The epoch that it has been told to lead, unless that or a later one is `seen` to have begun.
    pub(crate) fn epoch_to_take_over(&self, seen: u64) -> Option<u64> {
        self.take_over.filter(|&epoch| epoch > seen)
    }

    fn lead_by_hand(&self) -> Result {
        let epoch = self.epoch_to_take_over(self.db().replica()?.epoch);
        self.lead(epoch, Quorum::Any).map_err(|cause| match cause.downcast_ref::<neap::Error>() {
            Some(error) if error.kind() == ErrorKind::Superseded => {
                format!("{error}; give --follow, or --take-over with a later epoch").into()
            }
            _ => cause,
        })
    }

    /// It must have stopped following.
    pub(crate) fn lead(&self, epoch: Option<u64>, quorum: Quorum) -> Result {
        let db = self.db();
        // Readers must not take it for a primary that has all that was acknowledged.
        self.state.send_modify(|state| state.is_readable = false);
        let epoch = db.promote(epoch)?;
        let primary = Arc::new(Primary::new(db, self.min_backups, quorum)?);
        primary.hold_log(&self.network, u64::MAX);
        self.state.send_modify(|state| {
            (state.is_readable, state.part) = (primary.is_readable(), Part::Primary(primary));
        });
        self.problems.lock().clear();
        (self.warn)(&format!("This is the primary of epoch {epoch}"));
        Ok(())
    }

    /// Lets readers in, if `primary` has come far enough. Returns whether it has.
    pub(crate) fn open_for_reads(&self, primary: &Primary) -> bool {
        let is_readable = primary.is_readable();
        self.state.send_if_modified(|state| {
            let is_current =
                matches!(&state.part, Part::Primary(own) if own.epoch == primary.epoch);
            is_current && is_readable && !std::mem::replace(&mut state.is_readable, true)
        });
        is_readable
    }

    pub(crate) fn step_down(&self, why: &str) {
        let Some(primary) = self.primary() else { return };
        self.state.send_modify(|state| state.part = Part::Backup(None));
        // It fails only for a database that takes no more writes anyway.
        let _ = primary.db.demote();
        (self.warn)(&format!("This is no longer the primary: {why}"));
    }

    /// Notes a problem with `subject`, or that it has none any more. Each is told once.
    pub(crate) fn note(&self, subject: &'static str, problem: Option<String>) {
        const REMEMBERED: usize = 8;
        let mut problems = self.problems.lock();
        let Some(problem) = problem else { return drop(problems.remove(subject)) };
        let known = problems.entry(subject).or_default();
        if !known.contains(&problem) {
            (self.warn)(&problem);
            known.push(problem);
            known.drain(..known.len().saturating_sub(REMEMBERED));
        }
    }

    /// It may wait for the disk.
    pub fn report(&self) -> neap::Result<Report> {
        let State { db, part, .. } = self.state.borrow().clone();
        let mut report = Report::of(&db, self.url())?;
        report.problems = self.problems.lock().values().flatten().cloned().collect();
        match part {
            Part::Primary(primary) => report.backups = primary.backups(report.sequence),
            Part::Backup(primary) => {
                report.primary = primary.as_deref().map(String::from);
                report.lag = report.problems.is_empty().then(|| self.lag.load(Relaxed));
            }
        }
        Ok(report)
    }

    pub fn collect_metrics(&self) -> Vec<MetricFamily> {
        self.metrics.collect(self.report().ok())
    }
}

/// Zero on a file system that does not keep it.
fn birth_of(dir: &Path) -> u64 {
    let time = dir.metadata().and_then(|it| it.created()).ok();
    time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(0, |it| it.as_nanos() as u64)
}
