//! What the hand-written concurrent parts are built from.
//!
//! `cargo test --lib --features loom concurrency` builds them from loom's types instead, and runs
//! `models` under the orders in which threads can take turns and see each other's stores.

#[cfg(all(test, feature = "loom"))]
mod modelled;
#[cfg(all(test, feature = "loom"))]
mod models;
#[cfg(not(all(test, feature = "loom")))]
mod native;

#[cfg(all(test, feature = "loom"))]
pub use modelled::*;
#[cfg(not(all(test, feature = "loom")))]
pub use native::*;
