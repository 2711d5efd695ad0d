//! Metrics, as text and as numbers.

use std::ffi::{CString, c_char, c_void};

use super::db::neap_db;
use super::error::neap_status::{self, *};
use super::error::{c_text, neap_error};
use super::guard::{free, guard};
use super::packer::Packer;
use super::pointer::{Handle, Out, give, handle, neap_bytes};
use crate::Sample;

/// A database's metrics as they were at one moment.
pub struct neap_samples(Vec<(CString, String, f64)>);

impl Handle for neap_samples {
    const NAME: &str = "samples";
}

/// One line of Prometheus's text format. A histogram has several, whose names end in _bucket, _sum
/// and _count.
#[repr(C)]
pub struct neap_sample {
    /// Such as neap_calls_total.
    pub name: *const c_char,
    /// For each label, in the order of their names: its name, a NUL, its value, and a NUL.
    pub labels: neap_bytes,
    pub value: f64,
}

/// Copies the metrics, in Prometheus's text format and without a NUL, to `buffer`.
///
/// Sets *len on NEAP_OK and on NEAP_BUFFER_TOO_SMALL. The text grows with the counts, so leave some
/// room when you try again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_metrics(
    db: *mut neap_db,
    buffer: *mut c_void,
    capacity: usize,
    len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (packer, len) = (Packer::new(buffer, capacity)?, Out::new("len", len)?);
        Ok(packer.answer(handle(db)?.0.metrics()?.to_text().as_bytes(), len))
    })
}

/// Takes the same metrics as numbers. They do not keep the database open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_samples_take(
    db: *mut neap_db,
    samples: *mut *mut neap_samples,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let out = Out::zeroed("samples", samples)?;
        let packed = |Sample { name, labels, value }| {
            let labels = labels.iter().flat_map(|(name, value)| [name, "\0", value, "\0"]);
            (c_text(&name), labels.collect(), value)
        };
        let taken = handle(db)?.0.metrics()?.samples();
        out.set(give(neap_samples(taken.into_iter().map(packed).collect())));
        Ok(NEAP_OK)
    })
}

/// Gives the sample at `index`, or returns NEAP_DONE past the last. Its bytes are valid until
/// `samples` is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_samples_get(
    samples: *const neap_samples,
    index: usize,
    sample: *mut neap_sample,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(samples, err, || {
        let (samples, out) = (handle(samples)?, Out::new("sample", sample)?);
        let Some((name, labels, value)) = samples.0.get(index) else { return Ok(NEAP_DONE) };
        out.set(neap_sample {
            name: name.as_ptr(),
            labels: labels.as_bytes().into(),
            value: *value,
        });
        Ok(NEAP_OK)
    })
}

/// Frees samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_samples_free(samples: *mut neap_samples) {
    free(samples);
}
