//! A database as a primary or a backup.

use std::ffi::c_void;

use super::db::neap_db;
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::guard::guard;
use super::packer::Packer;
use super::pointer::{Growing, Out, OutGrowing, array, handle};
use crate::replication::{Replica, Role};

/// What a database is to the others.
#[repr(i32)]
pub enum neap_role {
    /// It was opened with replication=off, or read-only.
    NEAP_ROLE_ALONE = 0,
    /// It takes writes, and ships them.
    NEAP_ROLE_PRIMARY = 1,
    /// It takes only what a primary ships.
    NEAP_ROLE_BACKUP = 2,
}

/// Marks a replica that has been the primary of its latest epoch.
pub const NEAP_REPLICA_HAS_LED: u32 = 1;

/// Where a database stands in replication. It may grow; see convention 10.
#[repr(C)]
pub struct neap_replica {
    pub role: neap_role,
    /// NEAP_REPLICA_HAS_LED or 0. Later versions add flags.
    pub flags: u32,
    /// What all replicas of one database have in common. An empty one takes its primary's.
    pub database: u64,
    /// What tells it from the other replicas. A copy gets a new one when it first opens as one.
    pub node: u64,
    /// The latest epoch that it has led or followed, or 0.
    pub epoch: u64,
    /// The last commit in its log.
    pub sequence: u64,
    /// The last commit that its readers see. A power cut may set that back.
    pub confirmed: u64,
}

impl Growing for neap_replica {
    const FIRST_BYTES: usize = 48;
}

impl From<Replica> for neap_replica {
    fn from(replica: Replica) -> Self {
        let Replica { database, node, epoch, sequence, confirmed, .. } = replica;
        let role = match replica.role {
            Role::Alone => neap_role::NEAP_ROLE_ALONE,
            Role::Primary => neap_role::NEAP_ROLE_PRIMARY,
            Role::Backup => neap_role::NEAP_ROLE_BACKUP,
        };
        let flags = if replica.has_led { NEAP_REPLICA_HAS_LED } else { 0 };
        Self { role, flags, database, node, epoch, sequence, confirmed }
    }
}

/// Says where any database stands. `size` is `sizeof *replica`. It waits for a change of role or a
/// neap_replica_apply that is under way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_replica_state(
    db: *mut neap_db,
    replica: *mut neap_replica,
    size: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let out = OutGrowing::new("replica", replica, size)?;
        out.set(handle(db)?.0.replica()?.into());
        Ok(NEAP_OK)
    })
}

/// Makes the database the primary of `epoch`, and sets *led, unless that is NULL, to the epoch that
/// it now leads. With 0, that is the one that it has led already, or else the next. You must never
/// let two databases lead the same epoch.
///
/// An epoch that is over, or that it has followed, is NEAP_SUPERSEDED. With replication=off, this
/// and the other calls that change a replica are NEAP_INVALID_ARGUMENT.
///
/// Its log may end in commits that the last primary acknowledged, but that it has not heard were
/// confirmed. Writes wait until they are. So does neap_sync: call that before you serve reads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_replica_promote(
    db: *mut neap_db,
    epoch: u64,
    led: *mut u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let epoch = handle(db)?.0.promote((epoch != 0).then_some(epoch))?;
        Out::optional(led).inspect(|out| out.set(epoch));
        Ok(NEAP_OK)
    })
}

/// Makes the database a backup, if it is not one. Writes that wait to be confirmed end with
/// NEAP_OUTCOME_UNKNOWN, and its shippers' reads with NEAP_SUPERSEDED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_replica_demote(
    db: *mut neap_db,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        handle(db)?.0.demote()?;
        Ok(NEAP_OK)
    })
}

/// Copies to `buffer` what a backup sends its primary, for neap_shipper_open. The bytes are opaque,
/// and fewer than 1024. Sets *len on NEAP_OK and on NEAP_BUFFER_TOO_SMALL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_replica_position(
    db: *mut neap_db,
    buffer: *mut c_void,
    capacity: usize,
    len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (packer, len) = (Packer::new(buffer, capacity)?, Out::new("len", len)?);
        Ok(packer.answer(&handle(db)?.0.position()?, len))
    })
}

/// Has a backup take any number of whole shipments, laid end to end, and sets *sequence, unless
/// that is NULL, to its last commit, which is durable. What it has already is skipped, so a
/// shipment may come twice. If one fails, those before it stay applied.
///
/// One that is damaged, leaves a gap or is of another database is NEAP_INVALID_ARGUMENT, as is any
/// on a primary. One from an epoch that is over is NEAP_SUPERSEDED, and one in a newer format is
/// NEAP_UNSUPPORTED. Commits that a new primary lacks are first set aside, in a file in the
/// database's directory; if readers have seen any of them, the result is NEAP_DIVERGED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_replica_apply(
    db: *mut neap_db,
    shipments: *const c_void,
    shipments_len: usize,
    sequence: *mut u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let shipments = array("shipments", shipments.cast(), shipments_len, usize::MAX)?;
        let last = handle(db)?.0.apply(shipments)?;
        Out::optional(sequence).inspect(|out| out.set(last));
        Ok(NEAP_OK)
    })
}

/// Tells the primary of `epoch` that enough backups have every commit up to `sequence`: their
/// writes return, and readers see them. Count only what neap_replica_apply has given for a shipment
/// of that epoch. A number that is confirmed already changes nothing. If the database is not the
/// primary of that epoch, the result is NEAP_SUPERSEDED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_replica_confirm(
    db: *mut neap_db,
    epoch: u64,
    sequence: u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        handle(db)?.0.confirm(epoch, sequence)?;
        Ok(NEAP_OK)
    })
}
