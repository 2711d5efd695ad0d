//! One commit's changes to rows, with all that must change beside them.

use super::document::Document;
use super::layout::{self, Layout, NEVER, ROW_COUNT};
use crate::{Batch, MergeOp, Result};

pub struct Edit<'a> {
    layout: &'a Layout,
    pub batch: Batch,
    added_rows: i64,
    /// For each index.
    added_entries: Vec<i64>,
    /// The earliest deadline that it enters.
    pub new_deadline: i64,
}

/// A row's deadline and document.
pub type Row<'a> = (i64, &'a Document<'a>);

impl<'a> Edit<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let added_entries = vec![0; layout.indices.len()];
        Self { layout, batch: Batch::new(), added_rows: 0, added_entries, new_deadline: NEVER }
    }

    /// Has the commit fail unless the row is still as it was read.
    pub fn require(&mut self, key: &[u8], stored: Option<&[u8]>) -> Result<()> {
        match stored {
            Some(stored) => self.batch.require(&self.layout.rows, key, stored),
            None => self.batch.require_absent(&self.layout.rows, key),
        }
    }

    /// `stored` is the `new` row as it is stored.
    pub fn put(
        &mut self,
        key: &[u8],
        old: Option<Row<'_>>,
        new: Row<'_>,
        stored: &[u8],
    ) -> Result<()> {
        self.batch.put(&self.layout.rows, key, stored)?;
        self.follow(key, old, Some(new))
    }

    pub fn delete(&mut self, key: &[u8], old: Row<'_>) -> Result<()> {
        self.batch.delete(&self.layout.rows, key)?;
        self.follow(key, Some(old), None)
    }

    /// Changes the entries that differ between two states of a row.
    fn follow(&mut self, key: &[u8], old: Option<Row<'_>>, new: Option<Row<'_>>) -> Result<()> {
        self.added_rows += i64::from(new.is_some()) - i64::from(old.is_some());
        for (index, added) in self.layout.indices.iter().zip(&mut self.added_entries) {
            let entry = |row: Option<Row<'_>>| row.map_or(Ok(None), |row| index.entry(key, row.1));
            let (old, new) = (entry(old)?, entry(new)?);
            if old != new {
                *added += i64::from(new.is_some()) - i64::from(old.is_some());
                old.map_or(Ok(()), |entry| self.batch.delete(&index.entries, entry))?;
                new.map_or(Ok(()), |entry| self.batch.put(&index.entries, entry, []))?;
            }
        }
        let [old, new] = [old.map_or(NEVER, |row| row.0), new.map_or(NEVER, |row| row.0)];
        if old != new && old != NEVER {
            self.batch.delete(&self.layout.deadlines, layout::stamp(old, key))?;
        }
        if old != new && new != NEVER {
            self.batch.put(&self.layout.deadlines, layout::stamp(new, key), [])?;
            self.new_deadline = self.new_deadline.min(new);
        }
        Ok(())
    }

    /// Adds the changes to the counts.
    pub fn finish(mut self) -> Result<Batch> {
        let keys = self.layout.indices.iter().map(|index| &*index.count_key);
        for (key, added) in keys.zip(self.added_entries).chain([(ROW_COUNT, self.added_rows)]) {
            if added != 0 {
                self.batch.merge(&self.layout.own, key, MergeOp::Add, added.to_le_bytes())?;
            }
        }
        Ok(self.batch)
    }
}
