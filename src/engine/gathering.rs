//! When the next sync starts.
//!
//! Writers that a sync has served mostly come straight back with their next commits. A sync that
//! started at once would just miss them, and they would split into two groups that take turns. So
//! it waits for them, but no longer than a sync takes, and ever more rarely if they do not come.

use std::time::{Duration, Instant};

/// After waiting in vain, up to this many syncs start at once.
const MAX_PROMPT_SYNCS: u32 = 256;

#[derive(Default)]
pub struct Gathering {
    /// Writers that have come since the last sync started.
    arrived: usize,
    /// How many the next sync waits for, and until when.
    awaited: Option<(usize, Instant)>,
    /// How many syncs are still to start at once, and how many will after the next wait in vain.
    prompt_syncs: u32,
    penalty: u32,
}

/// The writers of one sync.
pub struct Group {
    size: usize,
    start: Instant,
}

impl Gathering {
    pub fn arrive(&mut self) {
        self.arrived += 1;
    }

    /// How much longer the next sync should wait, if at all.
    pub fn patience(&self) -> Option<Duration> {
        let (_, deadline) = self.awaited.filter(|&(size, _)| self.arrived < size)?;
        deadline.checked_duration_since(Instant::now())
    }

    /// A sync starts.
    pub fn depart(&mut self) -> Group {
        match self.awaited.take() {
            Some((size, _)) if 4 * self.arrived < 3 * size => {
                self.prompt_syncs = self.penalty;
                self.penalty = (2 * self.penalty + 1).min(MAX_PROMPT_SYNCS);
            }
            Some(_) => self.penalty /= 2,
            None => self.prompt_syncs = self.prompt_syncs.saturating_sub(1),
        }
        Group { size: std::mem::take(&mut self.arrived), start: Instant::now() }
    }

    /// The sync of `group` has ended.
    pub fn expect_back(&mut self, group: Group) {
        let (size, now) = (group.size + self.arrived, Instant::now());
        let deadline = now + (now - group.start);
        self.awaited = (size > 1 && self.prompt_syncs == 0).then_some((size, deadline));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a sync for `writers` that seems to take a minute. Returns whether it had to wait.
    fn sync(gathering: &mut Gathering, writers: usize) -> bool {
        (0..writers).for_each(|_| gathering.arrive());
        let waited = gathering.patience().is_some();
        let group = gathering.depart();
        gathering.expect_back(Group { start: group.start - Duration::from_secs(60), ..group });
        waited
    }

    #[test]
    fn a_lone_writer_never_waits() {
        let mut gathering = Gathering::default();
        assert!((0..10).all(|_| !sync(&mut gathering, 1)));
    }

    #[test]
    fn a_sync_waits_until_the_last_group_is_back() {
        let mut gathering = Gathering::default();
        sync(&mut gathering, 3);
        for _ in 0..3 {
            assert!(gathering.patience().is_some_and(|time| time < Duration::from_secs(61)));
            gathering.arrive();
        }
        assert_eq!(gathering.patience(), None);
    }

    #[test]
    fn writers_that_do_not_come_back_are_seldom_awaited() {
        let mut gathering = Gathering::default();
        // Each sync serves two writers, and meets two more.
        let mut round = || {
            let waited = gathering.patience().is_some();
            let group = gathering.depart();
            (0..2).for_each(|_| gathering.arrive());
            gathering.expect_back(Group { start: group.start - Duration::from_secs(60), ..group });
            waited
        };
        assert!((1..20).contains(&(0..2000).filter(|_| round()).count()));
    }
}
