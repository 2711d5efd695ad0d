//! Changes a table's definition. New indices are filled first, and one commit then makes them part
//! of it, so a crash or a refusal leaves the table as it was.

use std::sync::Arc;

use super::Definition;
use super::layout::{self, DEFINITION, Index, Layout, ROW_COUNT};
use super::store::{Store, check_writable};
use super::write::parse_stored;
use crate::replication::Role;
use crate::{Batch, Durability, Error, ErrorKind, Result};

const STEP_BYTES: usize = 256 << 10;

impl Store {
    pub fn redefine(&self, definition: &Definition) -> Result<()> {
        if self.db.role() == Role::Primary {
            check_writable(&self.db)?;
        }
        if self.layout()?.definition == *definition {
            return Ok(());
        }
        check_writable(&self.db)?;
        let _alone = self.writing.write();
        check_writable(&self.db)?;
        let old = self.layout()?;
        let conflicts = old.definition.conflicts_with(definition);
        if !conflicts.is_empty() && old.number(ROW_COUNT)? > 0 {
            return Err(self.conflict(conflicts.join("; ")));
        }
        let new = Layout::open(&self.db, &self.name, definition.clone());
        let outcome = new.and_then(|new| self.change(&old, new));
        self.drop_unused_indices();
        outcome
    }

    fn change(&self, old: &Layout, new: Layout) -> Result<()> {
        let (was, is) = (&old.definition, &new.definition);
        let added: Vec<_> = new.indices.iter().filter(|it| old.index(&it.name).is_err()).collect();
        let is_stricter = is.fields.keys().any(|field| !was.fields.contains_key(field))
            || is.expire_key_required && !was.expire_key_required;
        let counts =
            if is_stricter || !added.is_empty() { self.fill(&new, &added)? } else { Vec::new() };

        let mut batch = Batch::new();
        batch.put(&new.own, DEFINITION, is.to_string())?;
        for (index, count) in added.iter().zip(counts) {
            batch.put(&new.own, &index.count_key, count.to_le_bytes())?;
        }
        for index in old.indices.iter().filter(|it| new.index(&it.name).is_err()) {
            batch.delete(&new.own, &index.count_key)?;
        }
        self.db.commit_with(&batch, Durability::Synced)?;
        self.layout.store(Some(Arc::new(new)));
        self.trim_later(self.now()?, 0);
        Ok(())
    }

    /// Checks every row against `layout`, and enters it in the `added` indices. Returns their sizes.
    fn fill(&self, layout: &Layout, added: &[&Index]) -> Result<Vec<u64>> {
        let (mut batch, mut counts) = (Batch::new(), vec![0; added.len()]);
        added.iter().try_for_each(|index| batch.delete_range(&index.entries, ..))?;
        let mut rows = layout.rows.iter(..)?;
        while let Some((key, stored)) = rows.next()? {
            let mut document = parse_stored(layout::stamped_json(stored)?.1)?;
            let mut enter = || {
                document.conform(&layout.definition)?;
                layout.deadline(&document)?;
                for (index, count) in added.iter().zip(&mut counts) {
                    if let Some(entry) = index.entry(key, &document)? {
                        batch.put(&index.entries, entry, [])?;
                        *count += 1;
                    }
                }
                Ok(())
            };
            let entered: Result<()> = enter();
            if let Err(error) = &entered
                && error.kind() == ErrorKind::InvalidArgument
            {
                let keys = serde_json::to_string(&layout.keys.of(&document)?).unwrap_or_default();
                return Err(self.conflict(format!("in the row {keys}, {error}")));
            }
            entered?;
            if batch.size_bytes() >= STEP_BYTES {
                self.db.commit_with(&batch, Durability::Buffered)?;
                batch.clear();
            }
        }
        self.db.commit_with(&batch, Durability::Buffered).map(|_| counts)
    }

    /// What this fails to drop costs only space, and is tried again at the next opening.
    pub fn drop_unused_indices(&self) {
        let unused = || {
            let (layout, mut spaces) =
                (self.layout()?, layout::spaces_of(&self.db, &self.name, "index/")?);
            spaces.retain(|space| layout.indices.iter().all(|it| it.entries.name() != space));
            Ok(spaces)
        };
        // A definition whose outcome is unknown may yet need them.
        if unused().is_ok_and(|spaces| !spaces.is_empty()) {
            let spaces: Result<Vec<_>> = check_writable(&self.db).and_then(|()| unused());
            spaces.iter().flatten().for_each(|space| _ = self.db.drop_space(space));
        }
    }

    fn conflict(&self, difference: String) -> Error {
        let start = format!("the definition conflicts with the stored table {:?}", self.name);
        Error::invalid(format!("{start}: {difference}"))
    }
}
