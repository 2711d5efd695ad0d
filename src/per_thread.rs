//! A value for each thread, which a thread can do without while it ends.
//!
//! A host may call from a thread's last destructors, or from `atexit`. By then `ThreadLocal` has
//! taken the thread's number back, and would panic.

use std::cell::Cell;

use thread_local::ThreadLocal;

thread_local! {
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
    /// First touched after the thread has its number, and so dropped before it loses that.
    static END: End = const { End };
}

struct End;

impl Drop for End {
    fn drop(&mut self) {
        IS_ENDING.set(true);
    }
}

pub struct PerThread<T: Send>(ThreadLocal<T>);

impl<T: Send + Sync> PerThread<T> {
    pub fn new() -> Self {
        Self(ThreadLocal::new())
    }

    /// This thread's value, or `None` if it is too late to have one.
    #[inline]
    pub fn get_or(&self, make: impl FnOnce() -> T) -> Option<&T> {
        self.0.get().or_else(|| self.insert(make))
    }

    #[cold]
    fn insert(&self, make: impl FnOnce() -> T) -> Option<&T> {
        let value = (!IS_ENDING.get()).then(|| self.0.get_or(make))?;
        END.with(|_| Some(value))
    }

    /// The values of all threads, including those that have ended.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}
