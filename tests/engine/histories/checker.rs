//! Looks for one order of all calls that keeps to real time and explains every outcome.
//!
//! It extends every order that is still possible by one call at a time. Few are, because there are
//! few threads, and many calls return a commit's number.

use rustc_hash::FxHashSet;

use super::history::{Event, State};

/// Some calls of each thread, and the state that an order of them leaves.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Prefix {
    lens: Vec<usize>,
    state: State,
}

/// Takes each thread's calls in the order that it made them. The error tells where one of the
/// longest orders ends.
pub fn check(threads: &[Vec<Event>]) -> Result<(), String> {
    let mut prefixes =
        FxHashSet::from_iter([Prefix { lens: vec![0; threads.len()], state: State::EMPTY }]);
    for _ in threads.iter().flatten() {
        let longer: FxHashSet<_> =
            prefixes.iter().flat_map(|prefix| prefix.extensions(threads)).collect();
        if longer.is_empty() {
            return Err(prefixes.iter().take(4).map(|prefix| prefix.describe(threads)).collect());
        }
        prefixes = longer;
    }
    Ok(())
}

impl Prefix {
    /// The calls that can come next, with their threads: those that started before any other ended.
    fn candidates<'a>(
        &self,
        threads: &'a [Vec<Event>],
    ) -> impl Iterator<Item = (usize, &'a Event)> {
        let next = self.lens.iter().zip(threads).map(|(&len, events)| events.get(len));
        let next = next.enumerate().filter_map(|(thread, event)| Some((thread, event?)));
        let first_end = next.clone().map(|(_, event)| event.end).min();
        next.filter(move |(_, event)| Some(event.start) < first_end)
    }

    fn extensions(&self, threads: &[Vec<Event>]) -> impl Iterator<Item = Self> {
        self.candidates(threads).filter_map(|(thread, event)| {
            let (state, mut lens) = (self.state.after(&event.call)?, self.lens.clone());
            lens[thread] += 1;
            Some(Self { lens, state })
        })
    }

    fn describe(&self, threads: &[Vec<Event>]) -> String {
        let line = |(thread, event)| format!("  thread {thread}: {event:?}\n");
        let calls: String = self.candidates(threads).map(line).collect();
        format!("none of these can come next:\n{calls}  after {}\n", self.state.describe())
    }
}
