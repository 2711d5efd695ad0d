//! What can go wrong.

use std::{fmt, io};

use neap_server::Refusal;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    /// The file does not hold what it should.
    Input(String),
    /// It could not be read or written.
    Io(io::Error),
    Index(neap::Error),
}

impl Error {
    pub(crate) fn input(message: impl ToString) -> Self {
        Self::Input(message.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(message) => message.fmt(f),
            Self::Io(cause) => cause.fmt(f),
            Self::Index(cause) => cause.fmt(f),
        }
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

impl From<neap::Error> for Error {
    fn from(cause: neap::Error) -> Self {
        Self::Index(cause)
    }
}

impl From<neap_lines::Error> for Error {
    fn from(cause: neap_lines::Error) -> Self {
        Self::input(cause)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::internal(error)
    }
}
