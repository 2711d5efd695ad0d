//! What the callbacks of a space have in common.

use std::ffi::c_void;

use crate::event;

/// Lets go of the context of a merge operator or a filter. It may be NULL.
///
/// It is called exactly once for each call that was given it, and the callback never runs with that
/// context again. If that call fails, it is before that returns. Otherwise it is when the callback
/// is replaced or removed, its space is dropped, or the database closes: in the call that does so,
/// or else on the thread that is using the callback just then, and never later than the close.
pub type neap_release_callback = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// Owns a callback's context. Make it before anything can fail.
pub(super) struct Context {
    pointer: *mut c_void,
    release: neap_release_callback,
}

// SAFETY: the header says that a callback gets its context on any thread.
unsafe impl Send for Context {}
// SAFETY: sharing only lets the pointer be read.
unsafe impl Sync for Context {}

impl Context {
    pub unsafe fn new(pointer: *mut c_void, release: neap_release_callback) -> Self {
        Self { pointer, release }
    }

    pub fn pointer(&self) -> *mut c_void {
        self.pointer
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // The engine may hold a lock here, so this gets the refusals of any other callback.
            // SAFETY: whoever made this promised that the two belong together.
            event::call_back(|| unsafe { release(self.pointer) });
        }
    }
}
