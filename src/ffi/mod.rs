//! The C library. The doc comments of its public items become `include/neap.h`, in the order of the
//! modules below. The conventions that they share are in `cbindgen.toml`.

#![allow(non_camel_case_types, reason = "the types bear their C names")]
#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "an export is unsafe as a whole, for one reason: its caller keeps the header's contract"
)]

// What the exports are made of.
mod guard;
mod packer;
mod pointer;

// Statuses and limits.
mod error;
mod limits;

// Opening.
mod config;
mod db;
mod space;

// Single keys.
mod merge;
mod read;
mod write;

// Many keys.
mod batch;
mod iter;
mod snapshot;
