//! Verifying, backing up and repairing.

use std::ffi::{CString, c_char, c_void};
use std::ops::ControlFlow;
use std::ptr::null;

use super::db::neap_db;
use super::error::neap_status::{self, *};
use super::error::{c_text, check_flags, neap_error};
use super::guard::{free, guard, silence_panics};
use super::pointer::{self, Handle, Out, give, handle, neap_bytes};
use crate::{Linking, Loss, Options, Progress, Repaired};

/// Has a backup share no file with its database.
pub const NEAP_BACKUP_NO_LINKS: u32 = 1;

/// A repair's finding that the value of the key `lower` of `space` could not be read, so that the
/// key is absent.
pub const NEAP_LOSS_KEY: u32 = 1;
/// A repair's finding that any key of `space` from `lower` up to `upper` may be missing, have an
/// older value, or be back though it was deleted. An empty `upper` means "to the end".
pub const NEAP_LOSS_RANGE: u32 = 2;
/// A repair's finding that commits are missing, so that the same holds for any key and any space.
pub const NEAP_LOSS_COMMITS: u32 = 3;
/// A repair's finding that the consumer called `lower` is gone, as commits are numbered anew.
/// If `lower` is empty, there may be others whose names could not be read.
pub const NEAP_LOSS_CONSUMER: u32 = 4;

/// Is told how far a long call has come: at the start, about once a MiB, and at the end. It may be
/// NULL. If it returns other than 0, the call stops with NEAP_CANCELLED, unless it is done.
///
/// It runs on the calling thread and under no lock, so unlike other callbacks it may write.
pub type neap_progress_callback =
    Option<unsafe extern "C" fn(context: *mut c_void, done_bytes: u64, total_bytes: u64) -> i32>;

/// What a repair could not save.
pub struct neap_report {
    repaired: Repaired,
    messages: Vec<CString>,
}

impl Handle for neap_report {
    const NAME: &str = "report";
}

/// One loss. What its kind does not use is empty.
#[repr(C)]
pub struct neap_finding {
    /// A NEAP_LOSS_ constant. Later versions add kinds.
    pub kind: u32,
    /// The name of the space, without a NUL.
    pub space: neap_bytes,
    pub lower: neap_bytes,
    pub upper: neap_bytes,
    /// All of that and its cause, in one line of UTF-8.
    pub message: *const c_char,
}

unsafe fn watcher(
    callback: neap_progress_callback,
    context: *mut c_void,
) -> impl FnMut(Progress) -> ControlFlow<()> {
    move |Progress { done_bytes, total_bytes }| match callback
        .map_or(0, |callback| callback(context, done_bytes, total_bytes))
    {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    }
}

/// Checks every checksum in the database, and its index against its log, while writes go on.
/// Returns NEAP_CORRUPT if anything is wrong, with an error that lists a problem on each line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_verify(
    db: *mut neap_db,
    progress: neap_progress_callback,
    context: *mut c_void,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        handle(db)?.0.verify_with(watcher(progress, context))?;
        Ok(NEAP_OK)
    })
}

/// Makes the directory `path` a durable copy of the database as it is now, while writes go on.
/// *sequence gets the number of the last commit in it, unless `sequence` is NULL.
///
/// The directory must be missing, empty, or an earlier backup of this database that has not been
/// written to and is not open. That is brought up to date, and stays whole if the call fails. A first backup that
/// fails cannot be opened, and may be made again. On the same file system, files that never change
/// are hard links, unless `flags` is NEAP_BACKUP_NO_LINKS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_backup(
    db: *mut neap_db,
    path: *const c_char,
    flags: u32,
    progress: neap_progress_callback,
    context: *mut c_void,
    sequence: *mut u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        check_flags(flags, NEAP_BACKUP_NO_LINKS)?;
        let linking = if flags == 0 { Linking::WherePossible } else { Linking::Never };
        let (db, path) = (&handle(db)?.0, pointer::path("path", path)?);
        let last = db.backup_with(path, linking, watcher(progress, context))?;
        Out::optional(sequence).into_iter().for_each(|sequence| sequence.set(last));
        Ok(NEAP_OK)
    })
}

/// Copies all that can be read of the database in `path` to a new one in `destination`, which must
/// be missing or empty. Nothing in `path` is changed, and no writer may have it open. Returns
/// NEAP_NOT_FOUND if there is no database.
///
/// *report says what was lost, and what may be missing or out of date. Until the call has
/// succeeded, `destination` cannot be opened, and another repair into it starts again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_repair(
    path: *const c_char,
    destination: *const c_char,
    progress: neap_progress_callback,
    context: *mut c_void,
    report: *mut *mut neap_report,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(null::<neap_report>(), err, || {
        silence_panics();
        let out = Out::zeroed("report", report)?;
        let (path, destination) =
            (pointer::path("path", path)?, pointer::path("destination", destination)?);
        let repaired =
            crate::repair_with(path, destination, Options::new(), watcher(progress, context))?;
        let messages = repaired.findings.iter().map(|own| c_text(&own.to_string())).collect();
        out.set(give(neap_report { repaired, messages }));
        Ok(NEAP_OK)
    })
}

/// Describes the finding at `index`, or returns NEAP_DONE past the last. If there are none, the new
/// database holds exactly what the old one did. The bytes are valid until the report is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_report_finding(
    report: *const neap_report,
    index: usize,
    finding: *mut neap_finding,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(report, err, || {
        let (report, out) = (handle(report)?, Out::new("finding", finding)?);
        let Some(finding) = report.repaired.findings.get(index) else { return Ok(NEAP_DONE) };
        let (kind, space, lower, upper): (_, &str, &[u8], &[u8]) = match &finding.loss {
            Loss::Key { space, key } => (NEAP_LOSS_KEY, space, key, &[]),
            Loss::Range { space, range } => {
                (NEAP_LOSS_RANGE, space, &range.lower, range.upper.as_deref().unwrap_or_default())
            }
            Loss::Commits => (NEAP_LOSS_COMMITS, "", &[], &[]),
            Loss::Consumer { name } => (NEAP_LOSS_CONSUMER, "", name.as_bytes(), &[]),
        };
        let [space, lower, upper] = [space.as_bytes(), lower, upper].map(neap_bytes::from);
        out.set(neap_finding {
            kind,
            space,
            lower,
            upper,
            message: report.messages[index].as_ptr(),
        });
        Ok(NEAP_OK)
    })
}

/// Frees a report.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_report_free(report: *mut neap_report) {
    free(report);
}
