//! Expired documents, which wait here until every subscriber has acknowledged them.

use std::convert::Infallible;
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use event_listener::Listener;

use super::bundle::Bundle;
use super::definition::check_name;
use super::layout::{self, FIRST_EVENT, LAST_EVENT, LAST_TRIMMED, Layout, NEVER, SUBSCRIBER};
use super::page::check_limit;
use super::store::{Store, check_writable};
use super::{Documents, Table};
use crate::{Batch, Durability, Error, ErrorKind, KeyRange, Result, limits};

/// Old events are removed no more often than this.
const TRIM_PAUSE_MS: u64 = 10_000;
const HANDLED_PER_READ: usize = 256;

/// Documents that have expired, in the order of their ids.
///
/// Ids rise by one, and a table never gives the same id to another document, so they serve to
/// notice a second delivery. They are below 2^53.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Expired {
    /// The id of each document.
    pub ids: Vec<u64>,
    /// Each row's last document.
    pub documents: Documents,
}

impl Expired {
    /// Each id with its document.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &str)> {
        self.ids.iter().copied().zip(self.documents.iter())
    }
}

impl Table {
    /// Calls `handle` with each id and document that `subscriber` has not acknowledged, as they
    /// expire, and acknowledges those for which it succeeds. So each comes at least once, across
    /// crashes too. It returns the first error, such as that of a closed database.
    pub fn on_expiry<E: From<Error>>(
        &self,
        subscriber: &str,
        mut handle: impl FnMut(u64, &str) -> Result<(), E>,
    ) -> Result<Infallible, E> {
        let mut position = self.subscribe(subscriber)?;
        loop {
            let expired = self.expired(position, HANDLED_PER_READ, Duration::MAX)?;
            let handled =
                expired.iter().try_for_each(|(id, json)| handle(id, json).map(|()| position = id));
            let acknowledged = self.acknowledge(subscriber, position);
            handled.and(acknowledged.map_err(E::from))?;
        }
    }

    /// Keeps expired documents for the subscriber `name` until it acknowledges them, across
    /// restarts. Returns the id after which it has yet to read; for a new one, that is before all
    /// that are still kept.
    pub fn subscribe(&self, name: &str) -> Result<u64> {
        self.with_subscriber(name, |layout, key, position| {
            if let Some(position) = position {
                return Ok(position);
            }
            let count = subscribers(layout)?.len() + 1;
            limits::check("the number of subscribers", count, limits::MAX_CONSUMERS)?;
            let (mut batch, position) = (Batch::new(), layout.number(LAST_TRIMMED)?);
            batch.put(&layout.own, key, position.to_le_bytes())?;
            self.db().commit_with(&batch, Durability::Synced).map(|_| position)
        })
    }

    /// Records that a subscriber is done with every document up to `id`. This is not synced, so
    /// after a power cut the last few may come again.
    pub fn acknowledge(&self, name: &str, id: u64) -> Result<()> {
        self.with_subscriber(name, |layout, key, position| {
            if position.ok_or_else(|| no_subscriber(name))? < id {
                check_reached(id, layout.number(LAST_EVENT)?)?;
                let mut batch = Batch::new();
                // With the delete, a full disk takes it.
                batch.delete(&layout.own, key)?;
                batch.put(&layout.own, key, id.to_le_bytes())?;
                self.db().commit_with(&batch, Durability::Buffered)?;
                self.store.trim_later(self.store.now()?, 0);
            }
            Ok(())
        })
    }

    /// Forgets a subscriber, and keeps no more documents for it.
    pub fn unsubscribe(&self, name: &str) -> Result<()> {
        self.with_subscriber(name, |layout, key, position| {
            position.ok_or_else(|| no_subscriber(name))?;
            layout.own.delete(key)?;
            self.store.trim_later(self.store.now()?, 0);
            Ok(())
        })
    }

    /// The name of each subscriber, in order, with the last id that it has acknowledged.
    pub fn subscribers(&self) -> Result<Vec<(String, u64)>> {
        subscribers(&*self.store.layout()?)
    }

    /// The ids of all documents that have expired, kept or not. Even if there are none, the next id
    /// is the one after its end.
    pub fn expiry_ids(&self) -> Result<RangeInclusive<u64>> {
        let layout = self.store.layout()?;
        Ok(layout.number(FIRST_EVENT)?..=layout.number(LAST_EVENT)?)
    }

    /// Up to `limit` of the documents that follow the id `after`, or with 0 the oldest that are
    /// kept. If there are none it waits up to `timeout` for one.
    ///
    /// Unless the database is read-only, it syncs them first. If the next are no longer kept, which
    /// cannot happen to a subscriber, the error is [`FellBehind`](ErrorKind::FellBehind).
    pub fn expired(&self, after: u64, limit: usize, timeout: Duration) -> Result<Expired> {
        check_limit(limit)?;
        self.db().now()?;
        let until = Instant::now().checked_add(timeout);
        loop {
            let news = self.store.news.listen();
            let expired = self.store.read_events(after, limit)?;
            // This also refuses to wait in a callback.
            if !expired.ids.is_empty() || crate::in_callback() {
                return self.db().sync().map(|()| expired);
            }
            self.store.failure.lock().clone().map_or(Ok(()), Err)?;
            match until {
                Some(until) if Instant::now() >= until => return Ok(expired),
                Some(until) => _ = news.wait_deadline(until),
                None => news.wait(),
            }
        }
    }

    /// A future, for any executor, that ends when [`expired`](Self::expired) may have a new answer.
    /// Take it before that call, and await it if the call gave nothing.
    pub fn news(&self) -> impl Future<Output = ()> + Send + Unpin + use<> {
        self.store.news.listen()
    }

    /// Gives `change` a subscriber's key, and its position if it has one.
    fn with_subscriber<T>(
        &self,
        name: &str,
        change: impl FnOnce(&Layout, &str, Option<u64>) -> Result<T>,
    ) -> Result<T> {
        check_name("a subscriber", name)?;
        check_writable(self.db())?;
        let (_outbox, key) = (self.store.outbox.lock(), format!("{SUBSCRIBER}{name}"));
        check_writable(self.db())?;
        let layout = self.store.layout()?;
        change(&layout, &key, layout::number(&layout.own, &key)?)
    }
}

impl Store {
    fn read_events(&self, after: u64, limit: usize) -> Result<Expired> {
        let (layout, snapshot) = (self.layout()?, self.db.snapshot()?);
        let own = snapshot.view(&layout.own)?;
        let number = |key| Ok(layout::number(&own, key)?.unwrap_or(0));
        let (trimmed, last): (u64, u64) = (number(LAST_TRIMMED)?, number(LAST_EVENT)?);
        check_reached(after, last)?;
        if 0 < after && after < trimmed {
            let message = format!("the expiries after {after} are kept only from {}", trimmed + 1);
            return Err(Error::new(ErrorKind::FellBehind, message));
        }
        let mut expired = Expired::default();
        let after = after.max(trimmed);
        if after < last {
            let mut bundles = snapshot.view(&layout.events)?.iter((after + 1).to_be_bytes()..)?;
            while !expired.documents.is_full(limit)
                && let Some((key, bundle)) = bundles.next()?
            {
                let events = Bundle::events(key, bundle)?.filter(|(id, _)| *id > after);
                for (id, json) in events.take(limit - expired.ids.len()) {
                    expired.ids.push(id);
                    expired.documents.push(json);
                }
            }
        }
        Ok(expired)
    }

    pub fn trim_later(&self, now: i64, wait_ms: u64) {
        self.bring_forward(&self.trim_at, now.saturating_add_unsigned(wait_ms.max(TRIM_PAUSE_MS)));
    }

    /// Removes the events that are old, and that every subscriber has acknowledged.
    pub fn trim(&self, layout: &Layout, now: i64) -> Result<()> {
        let _outbox = self.outbox.lock();
        check_writable(&self.db)?;
        let (trimmed, last) = (layout.number(LAST_TRIMMED)?, layout.number(LAST_EVENT)?);
        let done = subscribers(layout)?.into_iter().map(|(_, id)| id).fold(last, u64::min);
        let end_of = |id: u64| {
            let mut bundles = layout.events.iter(id.to_be_bytes()..)?;
            let time = bundles
                .next()?
                .map_or(Ok(i64::MIN), |(_, bundle)| layout::unstamp(bundle).map(|it| it.0))?;
            Ok(time.saturating_add_unsigned(layout.definition.event_ttl_ms))
        };
        let (mut old, mut young) = (trimmed, done + 1);
        while old + 1 < young {
            let middle = old.midpoint(young);
            *(if end_of(middle)? <= now { &mut old } else { &mut young }) = middle;
        }
        if old > trimmed {
            let mut batch = Batch::new();
            batch.delete_range(&layout.events, ..=old.to_be_bytes())?;
            batch.put(&layout.own, LAST_TRIMMED, old.to_le_bytes())?;
            self.db.commit_with(&batch, Durability::Buffered)?;
        }
        let next: Result<i64> = if old < done { end_of(old + 1) } else { Ok(NEVER) };
        let wait_ms = next?.abs_diff(now);
        self.trim_at.store(NEVER, SeqCst);
        self.trim_later(now, wait_ms);
        Ok(())
    }
}

fn subscribers(layout: &Layout) -> Result<Vec<(String, u64)>> {
    let entries = layout.own.iter(KeyRange::prefix(SUBSCRIBER))?.into_iter();
    let subscriber = |(key, id): (Vec<u8>, Vec<u8>)| {
        let id = u64::from_le_bytes(id[..].try_into().map_err(layout::damaged)?);
        Ok((String::from_utf8_lossy(&key[SUBSCRIBER.len()..]).into(), id))
    };
    entries.map(|entry| subscriber(entry?)).collect()
}

fn check_reached(id: u64, last: u64) -> Result<()> {
    if id > last {
        return Err(Error::invalid(format!("the id {id} is past the last, {last}")));
    }
    Ok(())
}

fn no_subscriber(name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("the table has no subscriber called {name:?}"))
}
