//! What a space is besides its data: its name, its stored settings and the user's callbacks.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::Deadline;
use crate::coding::{Decoder, Encode};
use crate::id::SpaceId;
use crate::log::{Op, ValueHead, compression};
use crate::metrics::Counters;
use crate::{Candidate, Error, ErrorKind, Expiry, Verdict, limits};

/// The engine's own spaces, which have no name. The first is keyed by `deadline | space | key`,
/// and the second maps a consumer's name to its position.
pub const DEADLINES: SpaceId = SpaceId(0);
pub const CONSUMERS: SpaceId = SpaceId(1);
pub const FIRST_USER_SPACE: SpaceId = SpaceId(2);
/// What precedes the key in an entry of `DEADLINES`.
pub const DEADLINE_PREFIX_BYTES: usize = size_of::<Deadline>() + size_of::<SpaceId>();

/// The options that are stored with a space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// Zero if keys do not expire by default.
    pub ttl_ms: u64,
    pub compresses: bool,
    /// How many keys are kept for each prefix of `prefix_len` bytes, or zero for all.
    pub keep_newest: usize,
    pub prefix_len: usize,
}

impl Settings {
    pub fn encode(&self, out: &mut impl Encode) {
        out.varint(self.ttl_ms);
        out.byte(self.compresses.into());
        out.size(self.keep_newest);
        out.size(self.prefix_len);
    }

    pub fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        Some(Self {
            ttl_ms: input.varint()?,
            compresses: input.byte().filter(|&method| method <= 1)? == 1,
            keep_newest: input.size().filter(|&count| count <= limits::MAX_KEEP_NEWEST)?,
            prefix_len: input.size().filter(|&len| len <= limits::MAX_KEY_BYTES)?,
        })
    }
}

pub type MergeOperator = Arc<dyn Fn(&[u8], Option<&[u8]>, &[u8]) -> Option<Vec<u8>> + Send + Sync>;
pub type Filter = Arc<dyn Fn(&mut Candidate<'_>) -> Verdict + Send + Sync>;

/// Shared by every handle on a space, and by every version of it.
pub struct SpaceInfo {
    pub id: SpaceId,
    pub name: Arc<str>,
    /// The commit that made it, if that may not be visible yet.
    pub created_at: AtomicU64,
    /// Copies of what every put needs from `settings`.
    ttl_ms: AtomicU64,
    compresses: AtomicBool,
    settings: Mutex<Settings>,
    pub merge_operator: Mutex<Option<MergeOperator>>,
    pub filter: Mutex<Option<Filter>>,
    /// How many keys have been written since the filters last looked. It starts high.
    pub unfiltered_keys: AtomicU64,
    /// Whether its writers must keep pace with its filters.
    pub filters_lag: AtomicBool,
    /// How many dead entries scans have had to step over since the space was last purged of them.
    pub wasted_steps: AtomicU64,
    pub counters: Counters,
}

impl SpaceInfo {
    pub const ALL_UNFILTERED: u64 = 1 << 62;

    pub fn new(id: SpaceId, name: Arc<str>, stored: Settings) -> Arc<Self> {
        let info = Self {
            id,
            name,
            created_at: 0.into(),
            ttl_ms: 0.into(),
            compresses: false.into(),
            settings: Mutex::default(),
            merge_operator: Mutex::default(),
            filter: Mutex::default(),
            unfiltered_keys: 0.into(),
            filters_lag: false.into(),
            wasted_steps: 0.into(),
            counters: Counters::new(),
        };
        info.configure(stored);
        Arc::new(info)
    }

    pub fn settings(&self) -> Settings {
        *self.settings.lock()
    }

    pub fn configure(&self, settings: Settings) {
        *self.settings.lock() = settings;
        self.ttl_ms.store(settings.ttl_ms, Relaxed);
        self.compresses.store(settings.compresses, Relaxed);
        self.unfiltered_keys.store(Self::ALL_UNFILTERED, Relaxed);
    }

    #[inline]
    pub fn default_expiry(&self) -> Expiry {
        match self.ttl_ms.load(Relaxed) {
            0 => Expiry::Never,
            ttl_ms => Expiry::After(Duration::from_millis(ttl_ms)),
        }
    }

    #[inline]
    pub fn compresses(&self) -> bool {
        self.compresses.load(Relaxed)
    }

    /// Gives `log` the operation that puts `value` in this space, and the bytes to store for it.
    #[inline]
    pub fn encode_put<T>(
        &self,
        key: &[u8],
        value: &[u8],
        deadline: Deadline,
        log: impl FnOnce(Op<'_>, &[u8]) -> T,
    ) -> T {
        let compressed = if self.compresses() { compression::compress(value) } else { None };
        let expanded_len = compressed.as_ref().and_then(|_| NonZero::new(value.len() as u32));
        let bytes = compressed.as_deref().unwrap_or(value);
        log(Op::Put(key, ValueHead { expanded_len, ..ValueHead::plain(bytes, deadline) }), bytes)
    }

    /// Lets go of the callbacks, which may hold handles on the database.
    pub fn forget_callbacks(&self) {
        let callbacks = (self.merge_operator.lock().take(), self.filter.lock().take());
        drop(callbacks);
    }

    #[cold]
    pub fn dropped(&self) -> Error {
        Error::new(ErrorKind::SpaceDropped, format!("the space {:?} has been dropped", self.name))
    }
}
