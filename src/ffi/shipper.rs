//! What a primary sends to one backup.

use std::ffi::c_void;

use super::db::neap_db;
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::feed::timeout;
use super::guard::{free, guard};
use super::pointer::{Handle, Out, OutBytes, array, give, handle, handle_mut};
use crate::Db;
use crate::replication::Shipper;

/// A buffer that one long commit has stretched past this is not kept.
const KEPT_BUFFER_BYTES: usize = 8 << 20;

/// Makes the shipments that one backup needs, for as long as its database stays the primary. The
/// log that it still needs is kept, up to the option feed_retention.
pub struct neap_shipper {
    shipper: Shipper,
    shipment: Vec<u8>,
    db: Db,
}

impl Handle for neap_shipper {
    const NAME: &str = "shipper";

    fn db(&self) -> Option<&Db> {
        Some(&self.db)
    }
}

/// Opens a shipper on a primary, for the backup whose neap_replica_position gave `position`. Open a
/// new one, from a new position, whenever a shipment may have been lost.
///
///   NEAP_FELL_BEHIND       The backup must start again from a copy that neap_backup makes.
///   NEAP_INVALID_ARGUMENT  The position is damaged, or is of another database.
///   NEAP_DIVERGED          The backup has other commits in this same epoch.
///   NEAP_SUPERSEDED        The database is not the primary; or the backup has seen a later epoch,
///                          and this call has demoted the database.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_shipper_open(
    db: *mut neap_db,
    position: *const c_void,
    position_len: usize,
    shipper: *mut *mut neap_shipper,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (out, db) = (Out::zeroed("shipper", shipper)?, &handle(db)?.0);
        let shipper = db.ship(array("position", position.cast(), position_len, usize::MAX)?)?;
        out.set(give(neap_shipper { shipper, shipment: Vec::new(), db: db.clone() }));
        Ok(NEAP_OK)
    })
}

/// Lends the next shipment, for neap_replica_apply: about 1 MiB of commits at most, or one that is
/// longer, or only the news that more are confirmed. The bytes are opaque and never empty. They are
/// valid until the next read of this shipper, which reuses their memory, or until it is freed.
///
/// The first is ready at once. For a later one it waits up to `timeout_ms`, which may be 0 or
/// NEAP_FOREVER, and then returns NEAP_TIMEOUT. It ships only durable commits, and syncs them for
/// that. neap_close ends a wait with NEAP_CLOSED. A change of role or epoch ends it, and every
/// later read, with NEAP_SUPERSEDED. NEAP_FELL_BEHIND means that the next commits are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_shipper_read(
    shipper: *mut neap_shipper,
    timeout_ms: u64,
    shipment: *mut *const c_void,
    shipment_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(shipper, err, || {
        let out = OutBytes::new("shipment", shipment, shipment_len)?;
        let neap_shipper { shipper, shipment, .. } = handle_mut(shipper)?;
        if shipment.capacity() > KEPT_BUFFER_BYTES {
            *shipment = Vec::new();
        }
        if !shipper.read(shipment, timeout(timeout_ms))? {
            return Ok(NEAP_TIMEOUT);
        }
        out.set(shipment);
        Ok(NEAP_OK)
    })
}

/// The last commit that has been shipped, or that the backup shared at the start; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_shipper_position(shipper: *const neap_shipper) -> u64 {
    handle(shipper).map_or(0, |shipper| shipper.shipper.position())
}

/// Frees a shipper, and keeps no more log for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_shipper_free(shipper: *mut neap_shipper) {
    free(shipper);
}
