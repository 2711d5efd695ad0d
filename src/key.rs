//! The order of keys, and ranges in it.

use std::cmp::Ordering;
use std::ops;

/// The keys from a lower bound up to, but not including, an upper one, in byte order.
///
/// It converts from every kind of Rust range, as in `"a".."b"`, `key..=key` or `..`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyRange {
    /// The least key in the range.
    pub lower: Vec<u8>,
    /// The least key past the range, or `None` if the range has no end.
    pub upper: Option<Vec<u8>>,
}

impl KeyRange {
    /// The keys that start with `prefix`.
    pub fn prefix(prefix: impl AsRef<[u8]>) -> Self {
        let prefix = prefix.as_ref();
        let upper = prefix.iter().rposition(|&byte| byte != 0xFF).map(|last| {
            let mut upper = prefix[..=last].to_vec();
            upper[last] += 1;
            upper
        });
        let lower = prefix.to_vec();
        Self { lower, upper }
    }

    pub(crate) fn span(&self) -> Span<'_> {
        let (lower, upper) = (&self.lower[..], self.upper.as_deref());
        Span { lower, upper }
    }
}

/// A borrowed [`KeyRange`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    pub lower: &'a [u8],
    pub upper: Option<&'a [u8]>,
}

impl<'a> Span<'a> {
    pub fn is_empty(self) -> bool {
        !self.ends_after(self.lower)
    }

    #[inline]
    pub fn ends_after(self, key: &[u8]) -> bool {
        self.upper.is_none_or(|upper| compare(key, upper).is_lt())
    }

    #[inline]
    pub fn contains(self, key: &[u8]) -> bool {
        compare(self.lower, key).is_le() && self.ends_after(key)
    }

    pub fn intersect(self, other: Self) -> Self {
        let lower = self.lower.max(other.lower);
        let upper = self.upper.into_iter().chain(other.upper).min();
        Self { lower, upper }
    }

    pub fn to_range(self) -> KeyRange {
        let (lower, upper) = (self.lower.to_vec(), self.upper.map(<[u8]>::to_vec));
        KeyRange { lower, upper }
    }

    /// Where a walk of the span in `direction` starts.
    pub fn start(self, direction: Direction) -> Gap<'a> {
        match direction {
            Direction::Forward => Gap::Before(self.lower),
            Direction::Backward => self.upper.map_or(Gap::End, Gap::Before),
        }
    }
}

/// A set of keys, as disjoint ranges in order.
#[derive(Clone, Debug, Default)]
pub struct KeySet(Vec<KeyRange>);

impl KeySet {
    /// The keys that are in any of `spans`.
    pub fn union<'a>(spans: impl IntoIterator<Item = Span<'a>>) -> Self {
        let mut spans: Vec<_> = spans.into_iter().collect();
        spans.sort_unstable_by_key(|span| span.lower);
        spans.dedup_by(|next, last| {
            let touches = last.upper.is_none_or(|end| next.lower <= end);
            if touches {
                last.upper = last.upper.zip(next.upper).map(|(a, b)| a.max(b));
            }
            touches
        });
        Self(spans.into_iter().map(Span::to_range).collect())
    }

    pub fn spans(&self) -> impl ExactSizeIterator<Item = Span<'_>> {
        self.0.iter().map(KeyRange::span)
    }

    fn spans_from(&self, key: &[u8]) -> impl Iterator<Item = Span<'_>> + use<'_> {
        let first = self.0.partition_point(|range| !range.span().ends_after(key));
        self.0[first..].iter().map(KeyRange::span)
    }

    /// The range that holds `key`.
    pub fn span_over(&self, key: &[u8]) -> Option<Span<'_>> {
        self.spans_from(key).next().filter(|span| span.contains(key))
    }

    /// The parts of it that lie in `span`.
    pub fn overlaps<'a>(&'a self, span: Span<'a>) -> Vec<Span<'a>> {
        let parts = self.spans_from(span.lower).map(|own| own.intersect(span));
        parts.take_while(|part| !part.is_empty()).collect()
    }
}

/// A point between keys. Ordered as the points are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap<'a> {
    /// Just before this key, whether or not it is stored.
    Before(&'a [u8]),
    /// Past every key.
    End,
}

impl Gap<'_> {
    #[inline]
    pub fn follows(self, key: &[u8]) -> bool {
        match self {
            Gap::Before(bound) => compare(key, bound).is_lt(),
            Gap::End => true,
        }
    }
}

/// Which way keys are walked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub fn opposite(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }

    /// Whether a walk this way has gone past `gap` when it is at `key`.
    #[inline]
    pub fn has_passed(self, key: &[u8], gap: Gap<'_>) -> bool {
        gap.follows(key) == (self == Self::Backward)
    }
}

/// Byte order, without a call to `memcmp` for keys that differ early.
#[inline]
pub fn compare(a: &[u8], b: &[u8]) -> Ordering {
    match (a.first_chunk(), b.first_chunk()) {
        (Some(&a), Some(&b)) if a != b => u64::from_be_bytes(a).cmp(&u64::from_be_bytes(b)),
        _ => a.cmp(b),
    }
}

/// How many leading bytes `a` and `b` share.
#[inline]
pub fn shared_len(a: &[u8], b: &[u8]) -> usize {
    let mut shared = 0;
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return shared + difference.trailing_zeros() as usize / 8;
        }
        shared += 8;
    }
    let tails = a[shared..].iter().zip(&b[shared..]);
    shared + tails.take_while(|(a, b)| a == b).count()
}

/// The first eight bytes as a number, padded with zeros. Where heads differ, keys order as they do.
#[inline]
pub fn head(key: &[u8]) -> u64 {
    match key.first_chunk() {
        Some(&bytes) => u64::from_be_bytes(bytes),
        None => (key.iter().zip((0..8).rev()))
            .fold(0, |head, (&byte, place)| head | u64::from(byte) << (8 * place)),
    }
}

/// The [`head`] of what follows `prefix` in `key`. A key without the prefix gets the least or the
/// greatest head, so that heads still never contradict the order of keys.
#[inline(always)]
pub fn head_after(prefix: &[u8], key: &[u8]) -> u64 {
    if prefix.is_empty() {
        return head(key);
    }
    let shared = shared_len(prefix, key);
    if shared == prefix.len() {
        head(&key[shared..])
    } else if key.get(shared) < prefix.get(shared) {
        0
    } else {
        u64::MAX
    }
}

/// How many of some keys in order are not past one whose head is `head`. Their `heads` settle
/// most of that, and `is_reached` the ties.
#[inline]
pub fn count_up_to(heads: &[u64], head: u64, is_reached: impl Fn(usize) -> bool) -> usize {
    let mut start = heads.partition_point(|&other| other < head);
    if heads.get(start) != Some(&head) {
        return start;
    }
    let mut end = start + heads[start..].partition_point(|&other| other == head);
    while start < end {
        let middle = start + (end - start) / 2;
        if is_reached(middle) { start = middle + 1 } else { end = middle }
    }
    start
}

/// The least key after `key`.
pub fn successor(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}

impl<K: AsRef<[u8]>> From<ops::Range<K>> for KeyRange {
    fn from(range: ops::Range<K>) -> Self {
        let lower = range.start.as_ref().to_vec();
        Self { lower, ..Self::from(..range.end) }
    }
}

impl<K: AsRef<[u8]>> From<ops::RangeInclusive<K>> for KeyRange {
    fn from(range: ops::RangeInclusive<K>) -> Self {
        let lower = range.start().as_ref().to_vec();
        Self { lower, ..Self::from(..=range.end()) }
    }
}

impl<K: AsRef<[u8]>> From<ops::RangeFrom<K>> for KeyRange {
    fn from(range: ops::RangeFrom<K>) -> Self {
        let lower = range.start.as_ref().to_vec();
        Self { lower, upper: None }
    }
}

impl<K: AsRef<[u8]>> From<ops::RangeTo<K>> for KeyRange {
    fn from(range: ops::RangeTo<K>) -> Self {
        let upper = Some(range.end.as_ref().to_vec());
        Self { lower: Vec::new(), upper }
    }
}

impl<K: AsRef<[u8]>> From<ops::RangeToInclusive<K>> for KeyRange {
    fn from(range: ops::RangeToInclusive<K>) -> Self {
        let upper = Some(successor(range.end.as_ref()));
        Self { lower: Vec::new(), upper }
    }
}

impl From<ops::RangeFull> for KeyRange {
    fn from(_: ops::RangeFull) -> Self {
        Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortcuts_agree_with_byte_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut key = |longest| -> Vec<u8> {
            let len = rng.usize(..=longest);
            (0..len).map(|_| [0, 0, 0, 0, 1, 0xFF][rng.usize(..6)]).collect()
        };
        for _ in 0..100_000 {
            let (a, b, prefix) = (key(20), key(20), key(3));
            assert_eq!(compare(&a, &b), a.cmp(&b));
            let shared = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
            assert_eq!(shared_len(&a, &b), shared);
            assert!(a > b || head_after(&prefix, &a) <= head_after(&prefix, &b));
            let range = KeyRange::prefix(&prefix);
            assert_eq!(range.span().contains(&a), a.starts_with(&prefix));
        }
    }
}
