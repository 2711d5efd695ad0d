//! What a node says of itself, at `/replication` and to `neap cluster status`.

use neap::Db;
use neap::replication::Role;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub role: String,
    pub url: String,
    pub epoch: u64,
    pub sequence: u64,
    pub confirmed: u64,
    pub primary: Option<String>,
    pub lag: Option<u64>,
    pub backups: Vec<BackupReport>,
    pub problems: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct BackupReport {
    pub url: String,
    pub lag: u64,
}

impl Report {
    /// What the database alone can tell.
    pub fn of(db: &Db, url: &str) -> neap::Result<Self> {
        let (replica, (primary, lag, backups, problems)) = (db.replica()?, Default::default());
        let (role, url) = (Self::name_of(replica.role).into(), url.into());
        let (epoch, sequence, confirmed) = (replica.epoch, replica.sequence, replica.confirmed);
        Ok(Self { role, url, epoch, sequence, confirmed, primary, lag, backups, problems })
    }

    pub(crate) fn name_of(role: Role) -> &'static str {
        match role {
            Role::Alone => "alone",
            Role::Primary => "primary",
            Role::Backup => "backup",
        }
    }
}
