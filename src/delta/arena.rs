//! The memory that one generation's deltas live in. It only grows, and is freed all at once, so
//! readers need no protection beyond holding it.
//!
//! All of the deltas' `unsafe` is here. It rests on one rule, which the `delta` module keeps: a
//! [`Ref`] is used only with the arena that made it, and reaches other threads only through a
//! release store.

use std::marker::PhantomData;
use std::num::NonZero;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use memmap2::MmapRaw;

use crate::concurrency::{AtomicU32, AtomicU64, Witness};
use crate::id::Sequence;
use crate::resources::Charge;

const UNIT_BYTES: usize = 8;

pub struct Arena {
    memory: MmapRaw,
    witness: Witness,
    /// The commit before the first one here. Writes count from it, to fit 32 bits.
    pub base: Sequence,
    pub charge: Charge,
}

/// Points to a `T` in an arena. One that was made later is greater.
pub struct Ref<T>(NonZero<u32>, PhantomData<fn() -> T>);

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> Ref<T> {
    /// Its place in the order of allocation, which is also its form inside a wider word.
    #[inline]
    pub fn age(self) -> u32 {
        self.0.get()
    }

    /// The inverse of [`age`](Self::age). Zero is no reference.
    #[inline]
    pub(super) fn from_age(age: u32) -> Option<Self> {
        Some(Self(NonZero::new(age)?, PhantomData))
    }
}

/// An atomic `Option<Ref<T>>`.
pub struct Link<T>(AtomicU32, PhantomData<fn() -> T>);

impl<T> Default for Link<T> {
    fn default() -> Self {
        Self(AtomicU32::new(0), PhantomData)
    }
}

impl<T> Link<T> {
    #[inline]
    pub fn load(&self, order: Ordering) -> Option<Ref<T>> {
        Ref::from_age(self.0.load(order))
    }

    #[inline]
    pub fn store(&self, target: Option<Ref<T>>, order: Ordering) {
        self.0.store(target.map_or(0, Ref::age), order);
    }
}

impl Arena {
    #[inline]
    fn address<T>(&self, at: Ref<T>) -> *mut T {
        self.memory.as_mut_ptr().wrapping_add(at.age() as usize * UNIT_BYTES).cast()
    }

    #[inline]
    pub fn get<T>(&self, at: Ref<T>) -> &T {
        self.witness.read(at.age());
        // SAFETY: `Bump::push` wrote a `T` there before it made the reference.
        unsafe { &*self.address(at) }
    }

    /// The bytes that were pushed with the `T` at `at`.
    ///
    /// # Safety
    /// `len` is no more than were.
    #[inline]
    pub unsafe fn trailer<T>(&self, at: Ref<T>, len: usize) -> &[u8] {
        self.witness.read(at.age());
        // SAFETY: the bytes follow the `T` and never change.
        unsafe { slice::from_raw_parts(self.address(at).add(1).cast(), len) }
    }

    /// The words that were pushed at `at`.
    ///
    /// # Safety
    /// `len` is no more than were.
    #[inline]
    pub unsafe fn words(&self, at: Ref<AtomicU64>, len: usize) -> &[AtomicU64] {
        self.witness.read(at.age());
        // SAFETY: they are aligned, began as zeros, and are only ever used as atomics.
        unsafe { slice::from_raw_parts(self.address(at), len) }
    }

    /// Starts loading the `T` at `at` and what follows it.
    #[inline]
    pub fn prefetch<T>(&self, at: Ref<T>) {
        crate::disk::prefetch_at(self.address(at).cast(), 72);
    }
}

/// The right to allocate in an arena.
pub struct Bump {
    arena: Arc<Arena>,
    used: usize,
}

impl Bump {
    pub fn new(capacity: usize, base: Sequence, charge: Charge) -> std::io::Result<Self> {
        assert!(capacity / UNIT_BYTES < u32::MAX as usize);
        let (memory, witness) = (crate::disk::reserve(capacity)?, Default::default());
        let arena = Arc::new(Arena { memory, witness, base, charge });
        Ok(Self { arena, used: UNIT_BYTES })
    }

    #[inline]
    pub fn arena(&self) -> &Arc<Arena> {
        &self.arena
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used
    }

    #[inline]
    pub fn room(&self) -> usize {
        self.arena.memory.len() - self.used
    }

    /// The age that the next allocation will have.
    #[inline]
    pub fn age(&self) -> u32 {
        (self.used / UNIT_BYTES) as u32
    }

    #[inline]
    fn allocate<T>(&mut self, size: usize) -> Ref<T> {
        const { assert!(align_of::<T>() <= UNIT_BYTES) };
        let (at, size) = (Ref::from_age(self.age()), size.next_multiple_of(UNIT_BYTES));
        assert!(size <= self.room(), "room is checked before a commit is logged");
        self.arena.witness.write(self.age());
        self.used += size;
        at.expect("the first unit is never given out")
    }

    /// Stores `value`, followed by `trailer`.
    #[inline]
    pub fn push<T: Sync>(&mut self, value: T, trailer: &[u8]) -> Ref<T> {
        let at = self.allocate::<T>(size_of::<T>() + trailer.len());
        let address = self.arena.address(at);
        // SAFETY: the space is aligned, inside the arena, and not yet known to anyone else.
        unsafe {
            address.write(value);
            address.add(1).cast::<u8>().copy_from_nonoverlapping(trailer.as_ptr(), trailer.len());
        }
        at
    }

    /// Sets aside `len` words, all zero.
    pub fn push_words(&mut self, len: usize) -> Ref<AtomicU64> {
        let at = self.allocate(len * size_of::<AtomicU64>());
        // SAFETY: the space is aligned, inside the arena, and not yet known to anyone else.
        unsafe { Witness::adopt_zeros(self.arena.address(at), len) };
        at
    }
}
