//! The numbers that name things. None is ever given out twice in a database's life.

/// A key space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpaceId(pub u32);

/// A log segment or an index file. Later files have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A commit's place in the commit order. The first commit is 1, so 0 stands for "none yet".
pub type Sequence = u64;
/// No database gets this far, so a stored number past it is wrong, and adding to one is safe.
pub const LAST_SEQUENCE: Sequence = 1 << 62;

/// A map keyed by ids, which are ours and need no defence against chosen collisions.
pub type IdMap<K, V> = rustc_hash::FxHashMap<K, V>;
pub type IdSet<K> = rustc_hash::FxHashSet<K>;
