//! Tests of the engine through its Rust API, in one binary so that it is linked once.
//!
//! No test asserts how long something takes. Those that need background work wait for its effect.

mod closing;
mod durability;
mod events;
mod fixture;
mod kill;
mod metrics;
mod model;
mod opening;
mod recovery;
mod refusals;
mod resources;
mod visibility;
