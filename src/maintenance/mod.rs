//! Work that reads a whole database: verifying it, backing it up, and repairing it.

mod backup;
mod destroy;
mod progress;
mod repair;
mod target;
mod verify;

pub use backup::{Linking, backup};
pub use destroy::destroy;
pub use progress::Progress;
pub use repair::{Finding, Loss, Repaired, repair, repair_with};
pub use verify::verify;
