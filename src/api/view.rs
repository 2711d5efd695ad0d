//! Reads, written once for spaces and snapshots alike.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::{Db, Iter, Pinned, Snapshot};
use crate::id::SpaceId;
use crate::log;
use crate::metrics::{Answer, Call, Tally};
use crate::read::{Found, Layer, Reader};
use crate::space::SpaceInfo;
use crate::striped::Striped;
use crate::value::{ReadValue, Value};
use crate::version::{Moment, SharedVersion, Version};
use crate::{Estimate, Expiry, KeyRange, Result, limits};

/// Read access to one space: as it is now, through a [`Space`](crate::Space), or as it was, through
/// a [`Snapshot`](crate::Snapshot).
///
/// Every value is verified before it is returned.
#[derive(Clone)]
pub struct View {
    pub(super) db: Db,
    pub(super) id: SpaceId,
    pub(super) info: Arc<Striped<Arc<SpaceInfo>>>,
    pub(super) snapshot: Option<Snapshot>,
}

impl View {
    /// The space's name.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// The database that it belongs to.
    pub fn db(&self) -> &Db {
        &self.db
    }

    /// A copy of the value of `key`.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        self.load(key.as_ref(), |bytes| bytes.into_owned())
    }

    /// Lends the value of `key` to `read`, without copying it.
    pub fn get_with<T>(
        &self,
        key: impl AsRef<[u8]>,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>> {
        self.load(key.as_ref(), |bytes| read(&bytes))
    }

    /// Copies the value of `key` to the start of `buffer`, and returns its length. If that is
    /// greater than the buffer's, the value is not read.
    #[inline]
    pub fn get_into(&self, key: impl AsRef<[u8]>, buffer: &mut [u8]) -> Result<Option<usize>> {
        self.find(Call::Get, key.as_ref(), |reader, value| {
            let len = value.len();
            if let Some(buffer) = len.and_then(|len| buffer.get_mut(..len)) {
                reader.prefetch(&value);
                match value {
                    Value::Logged(place) if log::value::is_long(place) => {
                        log::value::copy_long(reader.segment(place)?, place, buffer)?;
                    }
                    value => buffer.copy_from_slice(&reader.load(value)?.unwrap_or_default()),
                }
            }
            Ok(len)
        })
    }

    /// The value of `key` where it lies, without a copy unless it is small or compressed.
    pub fn get_pinned(&self, key: impl AsRef<[u8]>) -> Result<Option<Pinned>> {
        self.find(Call::Get, key.as_ref(), |reader, value| {
            reader.prefetch(&value);
            let place = if let Value::Logged(place) = value { Some(place) } else { None };
            Ok(match (reader.load(value)?, place) {
                (Some(Cow::Borrowed(_)), Some(place)) => {
                    Some(Pinned::in_log(reader.segment(place)?, place))
                }
                (bytes, _) => bytes.map(|bytes| Pinned::copied(bytes.into_owned())),
            })
        })
    }

    /// Copies the value of `key` from `offset` on into `buffer`, as far as both reach, and returns
    /// the number of bytes copied. Only the 64 KiB chunks that they lie in are read.
    pub fn get_part(
        &self,
        key: impl AsRef<[u8]>,
        offset: usize,
        buffer: &mut [u8],
    ) -> Result<Option<usize>> {
        self.find(Call::Get, key.as_ref(), |reader, value| {
            let Some(len) = value.len() else { return Ok(None) };
            let part = offset.min(len)..offset.saturating_add(buffer.len()).min(len);
            let buffer = &mut buffer[..part.len()];
            match value {
                Value::Logged(place) if !part.is_empty() => {
                    buffer.copy_from_slice(&log::value::read_part(
                        reader.segment(place)?,
                        place,
                        part,
                    )?);
                }
                Value::Inline(bytes) => buffer.copy_from_slice(&bytes[part]),
                _ => {}
            }
            Ok(Some(buffer.len()))
        })
    }

    /// The length of the value of `key`, without reading it.
    #[inline]
    pub fn value_len(&self, key: impl AsRef<[u8]>) -> Result<Option<usize>> {
        self.find(Call::Exists, key.as_ref(), |_, value| Ok(value.len()))
    }

    /// Whether `key` is there, without reading its value.
    #[inline]
    pub fn contains(&self, key: impl AsRef<[u8]>) -> Result<bool> {
        Ok(self.value_len(key)?.is_some())
    }

    /// When `key` expires: [`Never`](Expiry::Never) or [`At`](Expiry::At) some time.
    pub fn expiry(&self, key: impl AsRef<[u8]>) -> Result<Option<Expiry>> {
        limits::check_key(key.as_ref())?;
        self.read(|reader| {
            let found = reader.find(key.as_ref())?;
            Ok((!found.value.is_deleted()).then(|| Expiry::from_deadline(found.deadline)))
        })
    }

    /// The values of `keys`, all at one moment. This is faster than one call for each, above all
    /// when they must come from the disk.
    pub fn get_many(&self, keys: &[impl AsRef<[u8]>]) -> Result<Vec<Option<Vec<u8>>>> {
        let mut values = Vec::with_capacity(keys.len());
        self.get_many_while(keys, |value| {
            values.push(value.map(<[u8]>::to_vec));
            true
        })?;
        Ok(values)
    }

    /// As [`get_many`](Self::get_many), but lends each value in turn to `visit` until it returns
    /// false.
    pub fn get_many_while(
        &self,
        keys: &[impl AsRef<[u8]>],
        mut visit: impl FnMut(Option<&[u8]>) -> bool,
    ) -> Result<()> {
        let keys = keys.iter().map(AsRef::as_ref);
        keys.clone().try_for_each(limits::check_key)?;
        self.info.counters.call(Call::GetMany, |tally| {
            self.read(|reader| {
                reader.fixed().find_many(keys, |found| {
                    Ok(visit(reader.load(count(tally, found, true))?.as_deref()))
                })
            })
        })
    }

    /// An iterator over `range`, which sees this moment for as long as it lives.
    pub fn iter(&self, range: impl Into<KeyRange>) -> Result<Iter> {
        self.info.counters.call(Call::Iter, |_| {
            self.with_version(|version, moment| {
                Iter::new(self, version.hold(), moment, range.into())
            })
        })
    }

    /// Roughly how many keys and bytes `range` holds, in a time that hardly depends on its size.
    /// It is exact for a range of up to a few hundred writes.
    pub fn estimate(&self, range: impl Into<KeyRange>) -> Result<Estimate> {
        let range = range.into();
        self.read(|reader| reader.estimate(range.span()))
    }

    #[inline]
    fn with_version<T>(
        &self,
        read: impl FnOnce(&SharedVersion, Option<Moment>) -> Result<T>,
    ) -> Result<T> {
        self.db.engine().with_version(|latest| {
            let (version, moment) = self
                .snapshot
                .as_ref()
                .map_or((latest, None), |Snapshot(held)| (&held.version, Some(held.moment)));
            read(version, moment)
        })
    }

    #[inline]
    pub(super) fn reader<'a>(
        &self,
        version: &'a Version,
        moment: Option<Moment>,
    ) -> Result<Reader<'a>> {
        Reader::new(version, self.id, moment).ok_or_else(|| self.info.dropped())
    }

    #[inline]
    pub(super) fn read<T>(&self, read: impl FnOnce(Reader<'_>) -> Result<T>) -> Result<T> {
        self.with_version(|version, moment| read(self.reader(version, moment)?))
    }

    /// Looks up one key, and gives `read` what the index has for it.
    #[inline]
    fn find<T>(
        &self,
        call: Call,
        key: &[u8],
        read: impl for<'a> FnOnce(Reader<'a>, ReadValue<'a>) -> Result<T>,
    ) -> Result<T> {
        limits::check_key(key)?;
        self.info.counters.call(call, |tally| {
            self.read(|reader| {
                let is_read = matches!(call, Call::Get);
                read(reader, count(tally, reader.find_for(key, is_read)?, is_read))
            })
        })
    }

    #[inline]
    fn load<T>(&self, key: &[u8], read: impl FnOnce(Cow<'_, [u8]>) -> T) -> Result<Option<T>> {
        self.find(Call::Get, key, |reader, value| {
            reader.prefetch(&value);
            Ok(reader.load(value)?.map(read))
        })
    }
}

/// Counts a lookup, whose value `is_read` or not.
#[inline(always)]
fn count<'a>(tally: &Tally, found: Found<'a>, is_read: bool) -> ReadValue<'a> {
    tally.answered(match (found.layer, &found.value) {
        (Layer::None, _) => Answer::AbsentByFilter,
        (Layer::Delta(_), Value::Deleted) => Answer::AbsentInMemory,
        (Layer::Delta(_), _) => Answer::InMemory,
        (Layer::Run(_), Value::Deleted) => Answer::AbsentInIndex,
        (Layer::Run(_), Value::Inline(_)) => Answer::Inline,
        (Layer::Run(_), Value::Logged(_)) if is_read => Answer::InLog,
        (Layer::Run(_), Value::Logged(_)) => Answer::InIndex,
    });
    found.value
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("db", &self.db)
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
