//! Tests of the engine through its Rust API, in one binary so that it is linked once.
//!
//! No test asserts how long something takes. Those that need background work wait for its effect.

mod backup;
mod beside;
mod callbacks;
mod closing;
mod compression;
mod conditions;
mod damage;
mod durability;
mod events;
mod expiry;
mod faults;
mod feed;
mod filters;
mod fixture;
mod formats;
mod histories;
mod kill;
mod metrics;
mod model;
mod opening;
mod power;
mod reclaiming;
mod recovery;
mod refusals;
mod repair;
mod replication;
mod resources;
mod sharing;
mod tables;
mod usage;
mod verify;
mod visibility;
mod walks;
