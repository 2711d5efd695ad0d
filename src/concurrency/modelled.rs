//! What takes the place of `native.rs` in a model: the same calls, made known to loom.
//!
//! Loom does not see the standard library's locks, so those that are used here order nothing.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::{Add, Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicUsize;
pub use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
pub use loom::thread;

/// Keeps a cell for each place, so that loom fails a read which is not ordered after the write.
#[derive(Default)]
pub struct Witness(std::sync::Mutex<HashMap<u32, UnsafeCell<()>>>);

impl Witness {
    pub fn write(&self, place: u32) {
        self.0.lock().unwrap().entry(place).or_default().with_mut(|_| ());
    }

    pub fn read(&self, place: u32) {
        self.0.lock().unwrap()[&place].with(|_| ());
    }

    /// # Safety
    /// The words are valid for writes.
    pub unsafe fn adopt_zeros(words: *mut AtomicU64, len: usize) {
        // SAFETY: as the caller has promised.
        (0..len).for_each(|index| unsafe { words.add(index).write(AtomicU64::new(0)) });
    }
}

/// Promises only release and acquire, which is less than the real one does.
pub struct ArcSwap<T> {
    values: std::sync::Mutex<Vec<Arc<T>>>,
    current: AtomicUsize,
}

impl<T> ArcSwap<T> {
    pub fn new(value: Arc<T>) -> Self {
        Self { values: vec![value].into(), current: AtomicUsize::new(0) }
    }

    pub fn load(&self) -> Arc<T> {
        let current = self.current.load(Acquire);
        self.values.lock().unwrap()[current].clone()
    }

    pub fn store(&self, value: Arc<T>) {
        let mut values = self.values.lock().unwrap();
        let position = values.len();
        values.push(value);
        drop(values);
        self.current.store(position, Release);
    }
}

impl<T: Default> Default for ArcSwap<T> {
    fn default() -> Self {
        Self::new(Arc::default())
    }
}

#[derive(Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    held: Option<loom::sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, held: Some(self.0.lock().unwrap()) }
    }
}

impl<T> MutexGuard<'_, T> {
    pub fn unlocked<U>(guard: &mut Self, work: impl FnOnce() -> U) -> U {
        guard.held = None;
        let result = work();
        *guard = guard.mutex.lock();
        result
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.held.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.held.as_mut().unwrap()
    }
}

#[derive(Default)]
pub struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        guard.held = Some(self.0.wait(guard.held.take().unwrap()).unwrap());
    }

    /// Never times out, so no timer can make up for a lost wake-up.
    pub fn wait_until<T>(&self, guard: &mut MutexGuard<'_, T>, _: Instant) {
        self.wait(guard);
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Advances by a nanosecond at each reading, because loom must be able to repeat an execution.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(Duration);

impl Instant {
    pub fn now() -> Self {
        // All of a model's threads run on one real thread.
        thread_local!(static NANOS: Cell<u64> = const { Cell::new(0) });
        Self(Duration::from_nanos(NANOS.replace(NANOS.get() + 1)))
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, pause: Duration) -> Self {
        Self(self.0 + pause)
    }
}
