//! What keeps panics and errors from crossing into C as such.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use super::error::{Result, neap_error, neap_status};
use super::pointer::{Handle, Out, give, handle, take_back};
use crate::{Db, Error};

/// Runs the body of a call on `subject`, and hands its error to `err`.
#[inline(always)]
pub(super) unsafe fn guard<H: Handle>(
    subject: *const H,
    err: *mut *mut neap_error,
    body: impl FnOnce() -> Result<neap_status>,
) -> neap_status {
    let error = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => error,
        Err(panic) => stop_writes(handle(subject).ok().and_then(H::db), panic).into(),
    };
    report(error, Out::optional(err))
}

#[cold]
fn report(error: Box<neap_error>, err: Option<Out<*mut neap_error>>) -> neap_status {
    let status = error.status;
    let is_answer = matches!(status, neap_status::NEAP_NOT_FOUND | neap_status::NEAP_CONFLICT);
    if let Some(err) = err.filter(|_| !is_answer) {
        err.set(give(error));
    }
    status
}

/// Reaches past the Rust API, which has no call for this.
#[cold]
fn stop_writes(db: Option<&Db>, panic: Box<dyn Any + Send>) -> Error {
    let error = Error::from_panic(&*panic);
    if let Some(db) = db {
        db.engine().folder.fail(error.clone());
    }
    error
}

/// Runs the body of a call that has no way to report.
pub(super) fn quietly(body: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(body));
}

pub(super) unsafe fn free<H: Handle>(pointer: *mut H) {
    quietly(|| drop(take_back(pointer)));
}

/// Keeps panics off the host's standard error. The hook belongs to the Rust runtime, so it is set
/// only in the libraries that `make` builds, which share theirs with no one.
pub(super) fn silence_panics() {
    static SILENCED: Once = Once::new();
    if cfg!(private_runtime) {
        SILENCED.call_once(|| panic::set_hook(Box::new(|_| {})));
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;
    use std::ptr::null_mut;

    use super::super::db::neap_db;
    use super::super::error::{neap_error_free, neap_error_message};
    use super::*;
    use crate::{ErrorKind, Options};

    #[test]
    fn a_panic_becomes_an_error_and_stops_writes() {
        let folder = tempfile::tempdir().unwrap();
        let db = neap_db(Db::open(folder.path(), Options::new()).unwrap());
        let space = db.0.space("s").unwrap();
        space.put("key", "before").unwrap();

        let mut err = null_mut();
        // SAFETY: the pointers are to locals, and the message is read before its error is freed.
        unsafe {
            assert_eq!(guard(&db, &mut err, || panic!("a\0b")), neap_status::NEAP_INTERNAL);
            assert_eq!(CStr::from_ptr(neap_error_message(err)), c"internal error: a\\0b");
            neap_error_free(err);
        }
        assert_eq!(space.put("key", "after").unwrap_err().kind(), ErrorKind::Internal);
        assert_eq!(space.get("key").unwrap().unwrap(), b"before");
    }
}
