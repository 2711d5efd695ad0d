//! Statuses and errors.

use std::ffi::{CStr, CString, c_char};

use super::guard::free;
use super::pointer::{Handle, handle};
use crate::{Error, ErrorKind};
use neap_status::*;

/// How a call ended. Later versions add statuses; treat one that you do not know as a failure.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum neap_status {
    /// Success.
    NEAP_OK = 0,
    /// The key, row, space, table, consumer, subscriber or database is not there. No error is set.
    NEAP_NOT_FOUND = 1,
    /// The iterator has no entry to give. No error is set.
    NEAP_DONE = 2,
    /// The answer does not fit, and the call reports the room that it needs. No error is set.
    NEAP_BUFFER_TOO_SMALL = 3,
    /// A condition of the commit does not hold, and nothing was changed. No error is set.
    NEAP_CONFLICT = 4,
    /// The call was refused as it stands, and changed nothing unless it says otherwise.
    NEAP_INVALID_ARGUMENT = 5,
    /// The database has been closed, or was opened by the parent of this process.
    NEAP_CLOSED = 6,
    /// The database is open elsewhere, in this process or another.
    NEAP_LOCKED = 7,
    /// The call would write to a read-only database, a backup or a snapshot.
    NEAP_READ_ONLY = 8,
    /// The disk, a quota or the file-size limit is exhausted. The call may be retried.
    NEAP_NO_SPACE = 9,
    /// The operating system reported another failure.
    NEAP_IO = 10,
    /// Stored data is damaged.
    NEAP_CORRUPT = 11,
    /// The database was written in a newer format.
    NEAP_UNSUPPORTED = 12,
    /// A fault in Neap itself. The database takes no more writes until it is reopened.
    NEAP_INTERNAL = 13,
    /// The key space or table has been dropped.
    NEAP_SPACE_DROPPED = 14,
    /// What a feed, a shipper or a table's expiries would give next is no longer kept.
    NEAP_FELL_BEHIND = 15,
    /// There was no change, shipment or expiry to give in the time allowed. No error is set.
    NEAP_TIMEOUT = 16,
    /// The progress callback asked the call to stop.
    NEAP_CANCELLED = 17,
    /// Backups did not confirm the write in time. It may yet take effect, or never.
    NEAP_OUTCOME_UNKNOWN = 18,
    /// The primary's epoch is over: a later one has begun.
    NEAP_SUPERSEDED = 19,
    /// The backup holds commits that the primary lacks, and that cannot be taken back.
    NEAP_DIVERGED = 20,
}

/// By number.
const STATUS_NAMES: [&CStr; 21] = [
    c"NEAP_OK",
    c"NEAP_NOT_FOUND",
    c"NEAP_DONE",
    c"NEAP_BUFFER_TOO_SMALL",
    c"NEAP_CONFLICT",
    c"NEAP_INVALID_ARGUMENT",
    c"NEAP_CLOSED",
    c"NEAP_LOCKED",
    c"NEAP_READ_ONLY",
    c"NEAP_NO_SPACE",
    c"NEAP_IO",
    c"NEAP_CORRUPT",
    c"NEAP_UNSUPPORTED",
    c"NEAP_INTERNAL",
    c"NEAP_SPACE_DROPPED",
    c"NEAP_FELL_BEHIND",
    c"NEAP_TIMEOUT",
    c"NEAP_CANCELLED",
    c"NEAP_OUTCOME_UNKNOWN",
    c"NEAP_SUPERSEDED",
    c"NEAP_DIVERGED",
];

/// A failure: its status, and a message that names the cause.
pub struct neap_error {
    pub(super) status: neap_status,
    message: CString,
}

impl Handle for neap_error {
    const NAME: &str = "error";
}

pub(super) type Result<T> = std::result::Result<T, Box<neap_error>>;

#[cold]
pub(super) fn failure(status: neap_status, message: &str) -> Box<neap_error> {
    Box::new(neap_error { status, message: c_text(message) })
}

#[cold]
pub(super) fn invalid(message: std::fmt::Arguments<'_>) -> Box<neap_error> {
    failure(NEAP_INVALID_ARGUMENT, &message.to_string())
}

/// `text` as a C string, with any NUL in it spelled out.
pub(super) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Refuses flags other than the `known` ones.
pub(super) fn check_flags(flags: u32, known: u32) -> Result<()> {
    match flags & !known {
        0 => Ok(()),
        unknown => Err(invalid(format_args!("unknown flags {unknown:#x}; allowed: {known:#x}"))),
    }
}

impl From<Error> for Box<neap_error> {
    #[cold]
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::NotFound => NEAP_NOT_FOUND,
            ErrorKind::InvalidArgument => NEAP_INVALID_ARGUMENT,
            ErrorKind::Conflict => NEAP_CONFLICT,
            ErrorKind::FellBehind => NEAP_FELL_BEHIND,
            ErrorKind::Closed => NEAP_CLOSED,
            ErrorKind::Locked => NEAP_LOCKED,
            ErrorKind::ReadOnly => NEAP_READ_ONLY,
            ErrorKind::SpaceDropped => NEAP_SPACE_DROPPED,
            ErrorKind::NoSpace => NEAP_NO_SPACE,
            ErrorKind::Io => NEAP_IO,
            ErrorKind::Corrupt => NEAP_CORRUPT,
            ErrorKind::Unsupported => NEAP_UNSUPPORTED,
            ErrorKind::Cancelled => NEAP_CANCELLED,
            ErrorKind::OutcomeUnknown => NEAP_OUTCOME_UNKNOWN,
            ErrorKind::Superseded => NEAP_SUPERSEDED,
            ErrorKind::Diverged => NEAP_DIVERGED,
            ErrorKind::Internal => NEAP_INTERNAL,
        };
        failure(status, &error.to_string())
    }
}

/// The version of the library that is running, to compare with NEAP_VERSION. The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn neap_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The name of a status, such as "NEAP_CLOSED", or "unknown status". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn neap_status_name(status: i32) -> *const c_char {
    STATUS_NAMES.get(status as usize).unwrap_or(&c"unknown status").as_ptr()
}

/// The status that the failed call returned, or NEAP_OK for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_error_status(error: *const neap_error) -> neap_status {
    handle(error).map_or(NEAP_OK, |error| error.status)
}

/// What went wrong, in UTF-8, or "" for NULL. The string is valid until the error is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_error_message(error: *const neap_error) -> *const c_char {
    handle(error).map_or(c"", |error| &error.message).as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_error_free(error: *mut neap_error) {
    free(error);
}
