//! What went wrong, and the exit code that says so.

use std::io;
use std::process::ExitCode;

use neap::ErrorKind;

use crate::output;

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

pub const EXIT_CODES: &str = "\
Exit codes:
  0  Success, or the reader of the output has gone
  1  The key is absent
  2  The arguments are wrong
  3  There is no such database, space or cluster
  4  The database is locked by another writer
  5  The database is damaged, or a repair lost keys
  6  The input is bad, or cannot be read
  7  The disk is full
  8  Any other failure";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Code {
    ClosedPipe = 0,
    Absent = 1,
    Usage = 2,
    NotFound = 3,
    Locked = 4,
    Damaged = 5,
    BadInput = 6,
    NoSpace = 7,
    Other = 8,
}

pub struct Failure {
    code: Code,
    message: String,
}

impl Failure {
    pub fn new(code: Code, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    /// Adds a line to the message.
    pub fn and(self, more: &str) -> Self {
        Self { message: format!("{}\n{more}", self.message), ..self }
    }

    pub fn report(self) -> ExitCode {
        if self.code != Code::ClosedPipe {
            output::warn(&self.message);
        }
        ExitCode::from(self.code as u8)
    }
}

impl From<neap::Error> for Failure {
    fn from(error: neap::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Locked => {
                return Self::new(Code::Locked, format!("the database is locked: {error}"));
            }
            ErrorKind::InvalidArgument | ErrorKind::ReadOnly => Code::Usage,
            ErrorKind::NotFound => Code::NotFound,
            ErrorKind::Corrupt => Code::Damaged,
            ErrorKind::NoSpace => Code::NoSpace,
            _ => Code::Other,
        };
        Self::new(code, error)
    }
}

impl From<neap_replication::Error> for Failure {
    fn from(error: neap_replication::Error) -> Self {
        error
            .downcast::<neap::Error>()
            .map_or_else(|other| Self::new(Code::Other, other), |own| (*own).into())
    }
}

impl From<neap_lines::Error> for Failure {
    fn from(error: neap_lines::Error) -> Self {
        Self::new(Code::BadInput, error)
    }
}

/// Errors from input name their file, so only those from output come here.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let code = match error.kind() {
            io::ErrorKind::BrokenPipe => Code::ClosedPipe,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Code::NoSpace,
            _ => Code::Other,
        };
        Self::new(code, format!("cannot write the output: {error}"))
    }
}
