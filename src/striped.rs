//! A shared value that many threads can take hold of at once.

use std::ops::Deref;
use std::sync::Arc;

use crate::per_thread::PerThread;

/// Cloning an `Arc` writes to a cache line that all its users share. A [hold](Self::hold) counts
/// in a stripe of the calling thread's own. `T` is a handle, of which each stripe has one clone.
#[repr(align(128))]
pub struct Striped<T: Send + Sync> {
    handle: T,
    /// `None` in a stripe. So every handle has gone once the last clone or hold has.
    stripes: Option<Box<PerThread<Arc<Self>>>>,
}

impl<T: Clone + Send + Sync> Striped<T> {
    pub fn new(handle: T) -> Arc<Self> {
        Arc::new(Self { handle, stripes: Some(Box::new(PerThread::new())) })
    }

    pub fn handle(&self) -> &T {
        &self.handle
    }

    /// A clone for the calling thread's use. Holds on it share its stripe.
    #[inline]
    pub fn hold(self: &Arc<Self>) -> Arc<Self> {
        let stripe = || Arc::new(Self { handle: self.handle.clone(), stripes: None });
        self.stripes.as_ref().and_then(|stripes| stripes.get_or(stripe)).unwrap_or(self).clone()
    }
}

impl<T: Deref + Send + Sync> Deref for Striped<T> {
    type Target = T::Target;

    #[inline]
    fn deref(&self) -> &T::Target {
        &self.handle
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_count_apart_and_the_last_hold_drops_the_value() {
        let value = Arc::new(7);
        let (weak, striped) = (Arc::downgrade(&value), Striped::new(value));
        let own = striped.hold();
        let other = std::thread::scope(|scope| scope.spawn(|| striped.hold()).join().unwrap());
        assert!(Arc::ptr_eq(&own, &striped.hold()) && !Arc::ptr_eq(&own, &other));
        assert_eq!(Arc::strong_count(&striped), 1);

        drop((striped, own));
        assert_eq!((**other.hold(), weak.strong_count()), (7, 1));
        drop(other);
        assert_eq!(weak.strong_count(), 0);
    }
}
