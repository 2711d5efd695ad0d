//! The one error type.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

/// The result of a call into Neap.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The database, space or consumer does not exist, and creating it was not asked for.
    NotFound,
    /// A condition of the commit does not hold. Nothing was changed.
    Conflict,
    /// The call was refused as it stands, and changed nothing.
    InvalidArgument,
    /// The database has been closed.
    Closed,
    /// The database is open elsewhere.
    Locked,
    /// The call would write to a database that was opened read-only, or is a backup.
    ReadOnly,
    /// The space has been dropped.
    SpaceDropped,
    /// The changes that a feed or a shipper would give next are no longer in the log.
    FellBehind,
    /// The disk, a quota or the file-size limit is exhausted. The call may be retried.
    NoSpace,
    /// The operating system reported another failure.
    Io,
    /// Stored data is damaged.
    Corrupt,
    /// The database was written in a newer format.
    Unsupported,
    /// The progress callback asked the call to stop.
    Cancelled,
    /// Backups did not confirm the write in time. It may yet take effect, or never.
    OutcomeUnknown,
    /// The primary's epoch is over: a later one has begun.
    Superseded,
    /// The backup holds commits that the primary lacks, and that cannot be taken back.
    Diverged,
    /// A fault in Neap itself. The database takes no more writes.
    Internal,
}

/// A failure: its [kind](Error::kind), and a message that names the cause.
#[derive(Clone)]
pub struct Error(Arc<Failure>);

struct Failure {
    kind: ErrorKind,
    message: String,
    /// Whether the device could not give the bytes.
    is_media_error: bool,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether it says that stored bytes cannot be had.
    pub(crate) fn is_damage(&self) -> bool {
        self.kind() == ErrorKind::Corrupt || self.0.is_media_error
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Arc::new(Failure { kind, message, is_media_error: false }))
    }

    #[cold]
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    #[cold]
    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the database is closed")
    }

    #[cold]
    pub(crate) fn corrupt(path: &Path, detail: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Corrupt, format!("{path:?} is damaged: {detail}"))
    }

    /// A failed system call, as in "cannot `action` `path`".
    #[cold]
    pub(crate) fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let kind = match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => ErrorKind::NoSpace,
            _ => ErrorKind::Io,
        };
        let message = format!("cannot {action} {path:?}: {cause}");
        Self(Arc::new(Failure {
            kind,
            message,
            is_media_error: crate::disk::is_media_error(&cause),
        }))
    }

    /// Describes a caught panic.
    #[cold]
    pub(crate) fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        let message = format!("internal error: {}", text.unwrap_or("a panic"));
        Self::new(ErrorKind::Internal, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {}
