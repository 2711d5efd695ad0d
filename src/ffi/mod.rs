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
mod request;

// Statuses and limits.
mod error;
mod limits;

// Opening.
mod config;
mod db;
mod space;
mod usage;

// Single keys.
mod read;
mod write;

// Expiry and merges.
mod expiry;
mod merge;

// Many keys.
mod batch;
mod change;
mod commit;
mod iter;
mod snapshot;
mod transaction;

// The callbacks of a space.
mod callback;
mod filter;
mod operator;

// The change feed.
mod feed;

// Its named consumers.
mod consumer;

// Replication.
mod replica;
mod shipper;

// Tables.
mod documents;
mod table;

// Their rows and expiries.
mod row;
mod subscriber;

// Whole databases.
mod maintenance;
mod metrics;
