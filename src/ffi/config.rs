//! What a database is opened with that cannot be said in text.

use std::ffi::{c_char, c_void};
use std::ptr::null;

use super::error::neap_status::{self, *};
use super::error::{c_text, neap_error};
use super::guard::{free, guard};
use super::pointer::{Handle, Out, give, handle, handle_mut};
use crate::{Event, Level, Options, Resources};

/// How much an event matters.
#[repr(i32)]
pub enum neap_level {
    /// Writes have stopped, or data is damaged.
    NEAP_LEVEL_ERROR = 1,
    /// Background work failed, and will be tried again.
    NEAP_LEVEL_WARN = 2,
    /// Opening, recovery and closing.
    NEAP_LEVEL_INFO = 3,
    /// Routine work.
    NEAP_LEVEL_DEBUG = 4,
}

/// Receives an event. The message is one line of UTF-8, valid until the callback returns.
///
/// It runs on any thread, perhaps on several at once, and holds up the work that it is told about.
/// See also convention 7.
pub type neap_event_callback =
    Option<unsafe extern "C" fn(context: *mut c_void, level: neap_level, message: *const c_char)>;

/// What neap_open_with takes besides options.
#[derive(Default)]
pub struct neap_config {
    listener: Option<Listener>,
    resources: Option<Resources>,
}

/// One memory budget and one set of background threads, for any number of databases.
pub struct neap_resources(Resources);

impl Handle for neap_config {
    const NAME: &str = "config";
}

impl Handle for neap_resources {
    const NAME: &str = "resources";
}

impl neap_config {
    pub(super) fn apply(&self, mut options: Options) -> Options {
        if let Some(listener) = self.listener {
            options = options.on_event(move |event| listener.tell(event));
        }
        if let Some(resources) = &self.resources {
            options = options.resources(resources);
        }
        options
    }
}

#[derive(Clone, Copy)]
struct Listener {
    callback: unsafe extern "C" fn(*mut c_void, neap_level, *const c_char),
    context: *mut c_void,
}

// SAFETY: the header says that the callback gets its context on any thread.
unsafe impl Send for Listener {}
// SAFETY: and on several at once.
unsafe impl Sync for Listener {}

impl Listener {
    fn tell(&self, event: Event<'_>) {
        let level = match event.level {
            Level::Error => neap_level::NEAP_LEVEL_ERROR,
            Level::Warn => neap_level::NEAP_LEVEL_WARN,
            Level::Info => neap_level::NEAP_LEVEL_INFO,
            Level::Debug | Level::Trace => neap_level::NEAP_LEVEL_DEBUG,
        };
        let message = c_text(event.message);
        // SAFETY: the caller keeps both valid until the database is closed, which ends its events.
        unsafe { (self.callback)(self.context, level, message.as_ptr()) }
    }
}

/// A configuration that changes nothing yet. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn neap_config_new() -> *mut neap_config {
    give(neap_config::default())
}

/// Sends background errors and notable events, from those of opening on, to `callback`; NULL sends
/// them nowhere. `context` must stay valid until the database is closed or has failed to open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_config_set_event_callback(
    config: *mut neap_config,
    callback: neap_event_callback,
    context: *mut c_void,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(config, err, || {
        handle_mut(config)?.listener = callback.map(|callback| Listener { callback, context });
        Ok(NEAP_OK)
    })
}

/// Has databases share `resources`. Opening then refuses the option memory_budget.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_config_set_resources(
    config: *mut neap_config,
    resources: *const neap_resources,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(config, err, || {
        handle_mut(config)?.resources = Some(handle(resources)?.0.clone());
        Ok(NEAP_OK)
    })
}

/// Frees a configuration. Databases that were opened with it keep what it gave them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_config_free(config: *mut neap_config) {
    free(config);
}

/// Makes resources for databases that together use at most `memory_budget_bytes` of heap. Their
/// threads start and end with the databases. A forked child must make its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_resources_new(
    memory_budget_bytes: usize,
    resources: *mut *mut neap_resources,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(null::<neap_resources>(), err, || {
        let out = Out::zeroed("resources", resources)?;
        out.set(give(neap_resources(Resources::new(memory_budget_bytes)?)));
        Ok(NEAP_OK)
    })
}

/// Frees the handle. Configurations and databases that use the resources keep them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_resources_free(resources: *mut neap_resources) {
    free(resources);
}
