//! Checksums and key hashes, all of them XXH3.
//!
//! In a build for fuzzing every check is one constant, so that any bytes pass it in any place.

use twox_hash::XxHash3_64;

/// The checksum of some bytes, not yet bound to a place.
#[inline]
pub fn sum(bytes: &[u8]) -> u32 {
    if cfg!(neap_fuzzing) {
        u32::from_le_bytes(*b"SUM!")
    } else {
        XxHash3_64::oneshot(bytes) as u32
    }
}

/// Sets one file's checksums apart from those of every other file and database.
#[derive(Clone, Copy)]
pub struct Salt(u64);

impl Salt {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn seed(self) -> u64 {
        self.0
    }

    /// A salt of its own for each `number`.
    #[inline]
    pub fn with(self, number: u64) -> Self {
        if cfg!(neap_fuzzing) {
            return Self(0);
        }
        Self(XxHash3_64::oneshot_with_seed(self.0, &number.to_le_bytes()))
    }

    /// Binds `sum` to the place where it is stored, so that intact bytes in the wrong place fail.
    /// It is a step of its own so that bytes can be summed before their place is known.
    #[inline]
    pub fn bind(self, sum: u32, offset: usize) -> [u8; 4] {
        (sum ^ self.with(offset as u64).0 as u32).to_le_bytes()
    }

    /// The check that is stored at `offset` for `bytes`.
    #[inline]
    pub fn check(self, bytes: &[u8], offset: usize) -> [u8; 4] {
        self.bind(sum(bytes), offset)
    }
}

/// A key with its hash, computed once for every table that a lookup visits.
#[derive(Clone, Copy)]
pub struct HashedKey<'a> {
    pub bytes: &'a [u8],
    pub hash: u64,
}

/// Hashes keys with a seed that is drawn at random for each database.
#[derive(Clone, Copy)]
pub struct KeyHasher(u64);

impl KeyHasher {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    #[inline]
    pub fn hash(self, bytes: &[u8]) -> HashedKey<'_> {
        let hash = XxHash3_64::oneshot_with_seed(self.0, bytes);
        HashedKey { bytes, hash }
    }
}
