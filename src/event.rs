//! Background errors and notable events, for the `log` crate and the user's listener.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

pub use ::log::Level;
use parking_lot::Mutex;

use crate::resources::Job;
use crate::{Error, Result};

/// Something that happened in a database outside any call's result.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    /// `Error` if writes have stopped or data is damaged, `Warn` for a failure that will be
    /// retried, `Info` for opening, recovery and closing, `Debug` for routine work.
    pub level: Level,
    /// One line of text.
    pub message: &'a str,
}

pub type Listener = Arc<dyn Fn(Event<'_>) + Send + Sync>;

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    static DEFERS_EVENTS: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is running a callback, and so must not wait for one that may be writing.
#[inline]
pub fn in_callback() -> bool {
    IN_CALLBACK.get()
}

/// Refuses a call that might wait for the very thread that is running a callback.
#[inline]
pub fn refuse_in_callback() -> Result<()> {
    if in_callback() {
        return Err(Error::invalid("a callback may read, but not write, sync or close"));
    }
    Ok(())
}

/// Runs a user's callback. A panic in it must not cut short the engine's work, so it gives `None`.
pub fn call_back<T>(callback: impl FnOnce() -> T) -> Option<T> {
    let outer = IN_CALLBACK.replace(true);
    let result = catch_unwind(AssertUnwindSafe(callback));
    IN_CALLBACK.set(outer);
    result.ok()
}

/// Runs background work on a writer's thread. Its events are left to a background thread, so that
/// a write never calls back.
pub fn deferring<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            DEFERS_EVENTS.set(self.0);
        }
    }
    let _outer = Restore(DEFERS_EVENTS.replace(true));
    work()
}

/// Where one database's events go.
pub struct Events {
    path: PathBuf,
    listener: Option<Listener>,
    deferred: Mutex<Vec<(Level, String)>>,
    /// The job that calls [`emit_deferred`](Self::emit_deferred).
    courier: Job,
}

impl Events {
    pub fn new(path: PathBuf, listener: Option<Listener>, courier: Job) -> Self {
        Self { path, listener, deferred: Mutex::default(), courier }
    }

    pub fn emit(&self, level: Level, message: &str) {
        if DEFERS_EVENTS.get() {
            self.deferred.lock().push((level, message.into()));
            return self.courier.wake();
        }
        call_back(|| {
            ::log::log!(target: "neap", level, "{:?}: {message}", self.path);
            if let Some(listener) = &self.listener {
                listener(Event { level, message });
            }
        });
    }

    pub fn emit_deferred(&self) {
        let deferred = std::mem::take(&mut *self.deferred.lock());
        deferred.iter().for_each(|(level, message)| self.emit(*level, message));
    }
}
