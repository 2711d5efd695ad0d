//! Counts the memory that deltas hold against a limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Budget {
    limit: usize,
    used: AtomicUsize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        let used = AtomicUsize::new(0);
        Self { limit, used }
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

    pub fn set(&self, bytes: usize) {
        let before = self.bytes.swap(bytes, Relaxed);
        self.budget.used.fetch_add(bytes.wrapping_sub(before), Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
