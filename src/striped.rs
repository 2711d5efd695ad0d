//! A shared value that many threads can take hold of at once.

use std::ops::Deref;
use std::sync::Arc;

use thread_local::ThreadLocal;

/// Cloning an `Arc` writes to a cache line that all its users share. A [hold](Self::hold) counts
/// in a stripe of the calling thread's own, and each stripe counts once towards the value.
#[repr(align(128))]
pub struct Striped<T: Send + Sync> {
    value: Arc<T>,
    /// `None` in a stripe. So the value is dropped with the last clone or hold, as an `Arc`'s is.
    stripes: Option<Box<ThreadLocal<Arc<Self>>>>,
}

impl<T: Send + Sync> Striped<T> {
    pub fn new(value: impl Into<Arc<T>>) -> Arc<Self> {
        Arc::new(Self { value: value.into(), stripes: Some(Box::default()) })
    }

    /// A clone for the calling thread's use. Holds on it share its stripe.
    #[inline]
    pub fn hold(self: &Arc<Self>) -> Arc<Self> {
        let stripe = || Arc::new(Self { value: self.value.clone(), stripes: None });
        self.stripes.as_ref().map_or(self, |stripes| stripes.get_or(stripe)).clone()
    }
}

impl<T: Send + Sync> Deref for Striped<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_count_apart_and_the_last_hold_drops_the_value() {
        let value = Arc::new(7);
        let (weak, striped) = (Arc::downgrade(&value), Striped::<i32>::new(value));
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
