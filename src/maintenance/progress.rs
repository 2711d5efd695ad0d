//! Tells the caller how far a long call has come, and lets the caller stop it.

use std::ops::ControlFlow;

use crate::{Error, ErrorKind, Result};

/// How far a long call has come. It is reported at the start, about once a MiB, and at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How much has been dealt with.
    pub done_bytes: u64,
    /// How much there is. It does not change during a call.
    pub total_bytes: u64,
}

const REPORT_BYTES: u64 = 1 << 20;

pub type Watcher<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

pub struct Meter<'a> {
    watcher: Watcher<'a>,
    progress: Progress,
    unreported_bytes: u64,
}

impl<'a> Meter<'a> {
    pub fn start(total_bytes: usize, watcher: Watcher<'a>) -> Result<Self> {
        let progress = Progress { done_bytes: 0, total_bytes: total_bytes as u64 };
        let mut meter = Self { watcher, progress, unreported_bytes: 0 };
        meter.report().map(|()| meter)
    }

    pub fn add(&mut self, bytes: usize) -> Result<()> {
        self.unreported_bytes += bytes as u64;
        if self.unreported_bytes < REPORT_BYTES { Ok(()) } else { self.report() }
    }

    /// The work is done, so it is too late to stop it.
    pub fn finish(mut self) {
        self.unreported_bytes = self.progress.total_bytes;
        let _ = self.report();
    }

    fn report(&mut self) -> Result<()> {
        let Progress { done_bytes, total_bytes } = &mut self.progress;
        *done_bytes = (*done_bytes + std::mem::take(&mut self.unreported_bytes)).min(*total_bytes);
        match (self.watcher)(self.progress) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => {
                Err(Error::new(ErrorKind::Cancelled, "the call was cancelled"))
            }
        }
    }
}
