//! Key spaces.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::OnceLock;

use super::db::neap_db;
use super::error::neap_status::{self, *};
use super::error::{Result, c_text, failure, neap_error};
use super::guard::{free, guard};
use super::packer::Packer;
use super::pointer::{self, Handle, Out, give, handle};
use crate::{Db, Space, View};

/// A named, ordered map from keys to values: as it is now, or read-only as a snapshot saw it.
pub struct neap_space {
    access: Access,
    name: OnceLock<CString>,
}

pub(super) enum Access {
    Live(Space),
    Snapshot(View),
}

impl Handle for neap_space {
    const NAME: &str = "space";

    fn db(&self) -> Option<&Db> {
        Some(self.view().db())
    }
}

impl neap_space {
    pub(super) fn new(access: Access) -> Self {
        Self { access, name: OnceLock::new() }
    }

    fn name(&self) -> &CStr {
        self.name.get_or_init(|| c_text(self.view().name()))
    }

    #[inline]
    pub(super) fn view(&self) -> &View {
        match &self.access {
            Access::Live(space) => space,
            Access::Snapshot(view) => view,
        }
    }

    #[inline]
    pub(super) fn live(&self) -> Result<&Space> {
        match &self.access {
            Access::Live(space) => Ok(space),
            Access::Snapshot(view) => Err(refuse_snapshot(view)),
        }
    }
}

#[cold]
fn refuse_snapshot(view: &View) -> Box<neap_error> {
    // That the database is closed comes first, as for every other call.
    match view.db().snapshot() {
        Ok(_) => failure(NEAP_READ_ONLY, "the space belongs to a snapshot, and is read-only"),
        Err(closed) => closed.into(),
    }
}

/// Opens the space called `name`, which must not be empty. A missing one is created, in a synced
/// commit whatever the durability. The options, with the default first:
///
///   create=true|false     With false, a missing space is NEAP_NOT_FOUND.
///   ttl=none|90s          How long keys live unless their put says otherwise: ms, s, m, h or d.
///   compression=none|lz4  With lz4, values over 128 bytes that shrink are stored compressed.
///   keep_newest=all|1:32  With COUNT:LENGTH, of the keys that share their first LENGTH bytes, all
///                         but the COUNT greatest are dropped, in the background or by neap_reclaim.
///
/// The last three are stored with the space. Each one that is given replaces the stored one, in a
/// synced commit, and the others are kept. A new ttl or compression applies to later writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_open(
    db: *mut neap_db,
    name: *const c_char,
    options: *const c_char,
    space: *mut *mut neap_space,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let out = Out::zeroed("space", space)?;
        let (name, options) = (pointer::text("name", name)?, pointer::options(options)?);
        out.set(give(neap_space::new(Access::Live(handle(db)?.0.space_with(name, options)?))));
        Ok(NEAP_OK)
    })
}

/// The space's name, or "" for NULL. The string is valid until the handle is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_name(space: *const neap_space) -> *const c_char {
    handle(space).map_or(c"", neap_space::name).as_ptr()
}

/// Copies the space's stored options, as text that neap_space_open takes but without a NUL, to
/// `buffer`. Sets *len on NEAP_OK and on NEAP_BUFFER_TOO_SMALL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_options(
    space: *mut neap_space,
    buffer: *mut c_void,
    capacity: usize,
    len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (packer, len) = (Packer::new(buffer, capacity)?, Out::new("len", len)?);
        Ok(packer.answer(handle(space)?.live()?.options()?.to_string().as_bytes(), len))
    })
}

/// Copies the names of all spaces, in order and each followed by a NUL, to `buffer`.
/// Sets *len to their length together on NEAP_OK and on NEAP_BUFFER_TOO_SMALL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_list(
    db: *mut neap_db,
    buffer: *mut c_void,
    capacity: usize,
    len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (packer, len) = (Packer::new(buffer, capacity)?, Out::new("len", len)?);
        Ok(packer.answer_names(handle(db)?.0.space_names()?, len))
    })
}

/// Removes every key of the space, in a time that does not depend on their number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_clear(
    space: *mut neap_space,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        handle(space)?.live()?.clear()?;
        Ok(NEAP_OK)
    })
}

/// Removes the space called `name` and its data, in a synced commit, or returns NEAP_NOT_FOUND.
///
/// Its handles then give NEAP_SPACE_DROPPED, even if the name is used again, and must still be
/// freed. Snapshots and iterators from before go on reading it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_drop(
    db: *mut neap_db,
    name: *const c_char,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        handle(db)?.0.drop_space(pointer::text("name", name)?)?;
        Ok(NEAP_OK)
    })
}

/// Frees the handle. The space and its data stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_free(space: *mut neap_space) {
    free(space);
}
