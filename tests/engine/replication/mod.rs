//! Primaries and backups, with threads for a transport.

mod failover;
mod shipping;
mod tables;

use std::collections::BTreeMap;
use std::time::Duration;

use neap::{Db, Options, Replication, Result};

use crate::fixture::{Sandbox, during};

pub type Contents = BTreeMap<String, BTreeMap<Vec<u8>, Vec<u8>>>;

pub fn contents(db: &Db) -> Contents {
    let entries = |name: &str| db.space(name)?.iter(..)?.into_iter().collect::<Result<_>>();
    let names = db.space_names().unwrap().into_iter();
    names.map(|name| (name.clone(), entries(&name).unwrap())).collect()
}

/// Its writes wait for as long as any test can.
fn patient(options: Options) -> Options {
    options.replication(Replication::Synchronous).confirm_timeout(Duration::from_secs(120))
}

/// Its writes give up at once.
fn hasty(options: Options) -> Options {
    patient(options).confirm_timeout(Duration::ZERO)
}

fn node(options: Options) -> (Sandbox, Db) {
    let sandbox = Sandbox::new(options);
    let db = sandbox.open();
    (sandbox, db)
}

/// A primary and a backup.
fn pair(options: Options) -> ([Sandbox; 2], Db, Db) {
    let ((here, primary), (there, backup)) = (node(options.clone()), node(options));
    primary.promote(None).unwrap();
    ([here, there], primary, backup)
}

/// Ships all that there is, and confirms none of it. Returns the backup's last commit.
fn deliver(primary: &Db, backup: &Db) -> Result<u64> {
    let (mut shipper, mut shipment, mut last) = (primary.ship(&backup.position()?)?, Vec::new(), 0);
    while shipper.read(&mut shipment, Duration::ZERO)? {
        last = backup.apply(&shipment)?;
    }
    Ok(last)
}

/// Ships all that there is, and lets both see it.
#[track_caller]
fn catch_up(primary: &Db, backup: &Db) {
    primary.confirm(primary.replica().unwrap().epoch, deliver(primary, backup).unwrap()).unwrap();
    deliver(primary, backup).unwrap();
}

/// Ships and confirms for as long as `work` runs, and then catches up.
fn linked<T>(primary: &Db, backup: &Db, work: impl FnOnce() -> T) -> T {
    let (mut shipper, mut shipment) =
        (primary.ship(&backup.position().unwrap()).unwrap(), Vec::new());
    let epoch = primary.replica().unwrap().epoch;
    let link = || {
        if shipper.read(&mut shipment, Duration::from_millis(1)).unwrap() {
            primary.confirm(epoch, backup.apply(&shipment).unwrap()).unwrap();
        }
    };
    let outcome = during(link, work);
    catch_up(primary, backup);
    outcome
}
