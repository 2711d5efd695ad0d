//! The memory budget and background threads, which databases may share.

mod budget;
mod pool;

use std::fmt;
use std::sync::Arc;

pub use budget::{Budget, Charge};
pub use pool::{Job, Pool};

use crate::limits::MIN_MEMORY_BUDGET_BYTES;
use crate::{Error, Result};

/// One memory budget and one set of background threads, for any number of databases.
/// See [`Options::resources`](crate::Options::resources).
#[derive(Clone)]
pub struct Resources {
    pub(crate) budget: Arc<Budget>,
    /// Work that is due at a time has threads of its own, so that a long merge never delays a sync.
    pub(crate) prompt_pool: Arc<Pool>,
    pub(crate) heavy_pool: Arc<Pool>,
}

impl Resources {
    pub(crate) const DEFAULT_MEMORY_BUDGET_BYTES: usize = 256 << 20;

    /// Resources for databases that together use at most `memory_budget` bytes of heap.
    /// Threads start and end with the databases.
    pub fn new(memory_budget: usize) -> Result<Self> {
        if memory_budget < MIN_MEMORY_BUDGET_BYTES {
            return Err(Error::invalid(format!(
                "memory_budget is {memory_budget} bytes, below the least of {MIN_MEMORY_BUDGET_BYTES}"
            )));
        }
        Ok(Self {
            budget: Arc::new(Budget::new(memory_budget)),
            prompt_pool: Pool::new("neap-prompt"),
            heavy_pool: Pool::new("neap-heavy"),
        })
    }
}

impl fmt::Debug for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resources").field("memory_budget", &self.budget.limit()).finish()
    }
}
