//! Counts the memory that deltas hold against a limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Budget {
    limit: usize,
    used: Arc<AtomicUsize>,
    used_here: AtomicUsize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: Arc::default(), used_here: AtomicUsize::new(0) }
    }

    /// The same budget, for one database, whose use of it is also counted apart.
    pub fn account(&self) -> Self {
        Self { used: self.used.clone(), ..Self::new(self.limit) }
    }

    pub fn used_here(&self) -> usize {
        self.used_here.load(Relaxed)
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }
}

/// A share of a budget, given back when dropped.
pub struct Charge {
    budget: Arc<Budget>,
    bytes: AtomicUsize,
}

impl Charge {
    pub fn new(budget: Arc<Budget>) -> Self {
        let bytes = AtomicUsize::new(0);
        Self { budget, bytes }
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn set(&self, bytes: usize) {
        let change = bytes.wrapping_sub(self.bytes.swap(bytes, Relaxed));
        self.budget.used.fetch_add(change, Relaxed);
        self.budget.used_here.fetch_add(change, Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
