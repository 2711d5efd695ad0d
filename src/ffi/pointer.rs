//! Where C's pointers become references, and back.
//!
//! Every unsafe function here asks the same: that a pointer is NULL, or valid as the header says
//! for as long as the result is used. NULL and lengths are checked before any reference is made.

#![deny(unsafe_op_in_unsafe_fn)]

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::slice;
use std::str::FromStr;

use super::error::{Result, invalid, neap_error, neap_status};
use super::read::NEAP_ABSENT;
use crate::limits::{MAX_KEY_BYTES, MAX_VALUE_BYTES};
use crate::{Db, Error, KeyRange};

/// What C holds through an opaque pointer, which comes from a `Box`.
pub(super) trait Handle {
    /// Its name as a parameter.
    const NAME: &str;

    /// The database that a call on it works on.
    fn db(&self) -> Option<&Db> {
        None
    }
}

#[cold]
pub(super) fn null(name: &str) -> Box<neap_error> {
    invalid(format_args!("{name} is NULL"))
}

#[inline]
pub(super) unsafe fn handle<'a, H: Handle>(pointer: *const H) -> Result<&'a H> {
    // SAFETY: the handle is live, and nothing changes one that is shared.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(H::NAME))
}

#[inline]
pub(super) unsafe fn handle_mut<'a, H: Handle>(pointer: *mut H) -> Result<&'a mut H> {
    // SAFETY: the handle is live, and of a kind that has one user at a time.
    unsafe { pointer.as_mut() }.ok_or_else(|| null(H::NAME))
}

pub(super) fn give<H: Handle>(handle: impl Into<Box<H>>) -> *mut H {
    Box::into_raw(handle.into())
}

pub(super) unsafe fn take_back<H: Handle>(pointer: *mut H) -> Option<Box<H>> {
    // SAFETY: it came from `give`, and the caller gives it up.
    (!pointer.is_null()).then(|| unsafe { Box::from_raw(pointer) })
}

/// Where a result goes. It is never read, so it may be uninitialized or the same as another.
pub(super) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    #[inline]
    pub unsafe fn new(name: &str, pointer: *mut T) -> Result<Self> {
        Ok(Self(NonNull::new(pointer).ok_or_else(|| null(name))?))
    }

    #[inline]
    pub unsafe fn optional(pointer: *mut T) -> Option<Self> {
        NonNull::new(pointer).map(Self)
    }

    /// An output that holds its type's zero unless it is set. Make it before anything can fail.
    #[inline]
    pub unsafe fn zeroed(name: &str, pointer: *mut T) -> Result<Self>
    where
        T: Default,
    {
        // SAFETY: the caller's promise.
        unsafe { Self::new(name, pointer) }.inspect(|out| out.set(T::default()))
    }

    #[inline]
    pub fn set(&self, value: T) {
        // SAFETY: whoever made this promised that the place can be written.
        unsafe { self.0.write(value) }
    }

    /// Gives what a read found, if it found anything.
    #[inline]
    pub fn found(&self, value: Option<T>) -> neap_status {
        let Some(value) = value else { return neap_status::NEAP_NOT_FOUND };
        self.set(value);
        neap_status::NEAP_OK
    }
}

/// A struct to which later versions may add fields, at its end and without padding.
pub(super) trait Growing {
    /// Its size in the first version that had it. This never changes.
    const FIRST_BYTES: usize;
}

/// Where such a struct goes, at the size that the caller's header gives it.
pub(super) struct OutGrowing<T>(Out<T>, usize);

impl<T: Growing> OutGrowing<T> {
    pub unsafe fn new(name: &str, pointer: *mut T, size: usize) -> Result<Self> {
        // SAFETY: the caller's promise, for `size` bytes. `set` writes no others.
        let out = unsafe { Out::new(name, pointer) }?;
        if size < T::FIRST_BYTES || size > isize::MAX as usize {
            return Err(invalid(format_args!("size is {size}, which is not that of *{name}")));
        }
        Ok(Self(out, size))
    }

    /// Leaves out the fields that the caller lacks, and zeroes those that this version does.
    pub fn set(&self, value: T) {
        let (start, shared) = (self.0.0.cast::<u8>(), self.1.min(size_of::<T>()));
        // SAFETY: whoever made this promised that so many bytes can be written.
        unsafe {
            start.copy_from_nonoverlapping(NonNull::from(&value).cast(), shared);
            start.add(shared).write_bytes(0, self.1 - shared);
        }
    }
}

/// The two outputs through which bytes are lent.
pub(super) struct OutBytes(Out<*const c_void>, Out<usize>);

impl OutBytes {
    #[inline]
    pub unsafe fn new(name: &str, data: *mut *const c_void, len: *mut usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        match unsafe { (Out::optional(data), Out::optional(len)) } {
            (Some(data), Some(len)) => Ok(Self(data, len)),
            _ => Err(invalid(format_args!("{name} or {name}_len is NULL"))),
        }
    }

    #[inline]
    pub fn set(&self, bytes: &[u8]) {
        let neap_bytes { data, len } = bytes.into();
        self.0.set(data);
        self.1.set(len);
    }
}

/// Bytes that belong to someone else.
#[repr(C)]
pub struct neap_bytes {
    pub data: *const c_void,
    pub len: usize,
}

impl From<&[u8]> for neap_bytes {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        // An empty slice may have the address 1, which is fatal on a Go stack.
        let data = if bytes.is_empty() { c"".as_ptr().cast() } else { bytes.as_ptr().cast() };
        Self { data, len: bytes.len() }
    }
}

/// The array at `start`, if it has at most `limit` items and could exist.
#[inline]
fn extent<T>(name: &str, start: *const T, len: usize, limit: usize) -> Result<*mut [T]> {
    let limit = limit.min(isize::MAX as usize / size_of::<T>());
    let start = match NonNull::new(start.cast_mut()) {
        Some(start) if len <= limit => start,
        None if len == 0 => NonNull::dangling(),
        _ => return Err(bad_extent(name, len, limit)),
    };
    Ok(ptr::slice_from_raw_parts_mut(start.as_ptr(), len))
}

#[cold]
fn bad_extent(name: &str, len: usize, limit: usize) -> Box<neap_error> {
    if len > limit {
        return invalid(format_args!("the length of {name} is {len}, past the limit of {limit}"));
    }
    invalid(format_args!("{name} is NULL, but its length is {len}"))
}

#[inline]
pub(super) unsafe fn array<'a, T>(
    name: &str,
    start: *const T,
    len: usize,
    limit: usize,
) -> Result<&'a [T]> {
    // SAFETY: the extent is possible, and the caller promises that it can be read.
    extent(name, start, len, limit).map(|array| unsafe { &*array })
}

/// An array for results, which must not be read before it is written.
#[inline]
pub(super) unsafe fn array_mut<'a, T>(
    name: &str,
    start: *mut T,
    len: usize,
) -> Result<&'a mut [T]> {
    // SAFETY: the extent is possible, and the caller promises that it is ours to write.
    extent(name, start, len, usize::MAX).map(|array| unsafe { &mut *array })
}

#[inline]
pub(super) unsafe fn buffer<'a>(start: *mut c_void, capacity: usize) -> Result<&'a mut [u8]> {
    // SAFETY: the caller's promise.
    unsafe { array_mut("buffer", start.cast(), capacity) }
}

#[inline]
pub(super) unsafe fn key<'a>(start: *const c_void, len: usize) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise.
    unsafe { array("key", start.cast(), len, MAX_KEY_BYTES) }
}

#[inline]
pub(super) unsafe fn value<'a>(start: *const c_void, len: usize) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise.
    unsafe { array("value", start.cast(), len, MAX_VALUE_BYTES) }
}

#[inline]
pub(super) unsafe fn operand<'a>(start: *const c_void, len: usize) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise.
    unsafe { array("operand", start.cast(), len, MAX_VALUE_BYTES) }
}

/// A value, or `None` if its length says that it is absent.
pub(super) unsafe fn value_if_any<'a>(
    name: &str,
    start: *const c_void,
    len: usize,
) -> Result<Option<&'a [u8]>> {
    // SAFETY: the caller's promise.
    (len != NEAP_ABSENT)
        .then(|| unsafe { array(name, start.cast(), len, MAX_VALUE_BYTES) })
        .transpose()
}

/// A copy of a point among the keys, which may lie just past the longest one.
pub(super) unsafe fn bound(name: &str, start: *const c_void, len: usize) -> Result<Vec<u8>> {
    // SAFETY: the caller's promise.
    unsafe { array(name, start.cast(), len, MAX_KEY_BYTES + 1) }.map(<[u8]>::to_vec)
}

pub(super) unsafe fn range(
    lower: *const c_void,
    lower_len: usize,
    upper: *const c_void,
    upper_len: usize,
) -> Result<KeyRange> {
    // SAFETY: the caller's promise.
    let (lower, upper) =
        unsafe { (bound("lower", lower, lower_len)?, bound("upper", upper, upper_len)?) };
    Ok(KeyRange { lower, upper: (!upper.is_empty()).then_some(upper) })
}

/// A `neap_bytes` that has passed as a key.
#[repr(transparent)]
pub(super) struct Key(neap_bytes);

impl AsRef<[u8]> for Key {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        match self.0.len {
            0 => &[],
            // SAFETY: only `keys` makes a `Key`, and only of bytes that `key` accepts.
            len => unsafe { slice::from_raw_parts(self.0.data.cast(), len) },
        }
    }
}

pub(super) unsafe fn keys<'a>(start: *const neap_bytes, count: usize) -> Result<&'a [Key]> {
    // SAFETY: the caller's promise covers the array and each key, and `Key` is transparent.
    unsafe {
        let keys = array("keys", start.cast::<Key>(), count, usize::MAX)?;
        keys.iter().try_for_each(|Key(bytes)| key(bytes.data, bytes.len).map(drop))?;
        Ok(keys)
    }
}

unsafe fn string<'a>(name: &str, start: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller promises a NUL at the end.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }).ok_or_else(|| null(name))
}

pub(super) unsafe fn path<'a>(name: &str, start: *const c_char) -> Result<&'a Path> {
    // SAFETY: the caller's promise.
    unsafe { string(name, start) }.map(|path| Path::new(OsStr::from_bytes(path.to_bytes())))
}

pub(super) unsafe fn text<'a>(name: &str, start: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let text = unsafe { string(name, start) }?.to_str();
    text.map_err(|cause| invalid(format_args!("{name} is not UTF-8: {cause}")))
}

/// A string, or `None` for NULL.
pub(super) unsafe fn text_if_any<'a>(name: &str, start: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { text(name, start) }).transpose()
}

/// Bytes that must be UTF-8, or `None` if their length says that they are absent.
pub(super) unsafe fn utf8_if_any<'a>(
    name: &str,
    start: *const c_void,
    len: usize,
) -> Result<Option<&'a str>> {
    // SAFETY: the caller's promise.
    let text = unsafe { value_if_any(name, start, len) }?.map(str::from_utf8).transpose();
    text.map_err(|cause| invalid(format_args!("{name} is not UTF-8: {cause}")))
}

pub(super) unsafe fn options<T: FromStr<Err = Error> + Default>(start: *const c_char) -> Result<T> {
    if start.is_null() {
        return Ok(T::default());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { text("options", start) }?.parse()?)
}
