//! Every sync and ordering step that a promise rests on.
//!
//! Four calls that sync the log are not here, because they only give back the unused ends of
//! segments, or bound how many are open: those in `tidy_until`, `on_reserve`, `log_step` and
//! `make_room`.

/// The text `original` occurs once in `file`. `mutated` takes its place, with `ON` for whether this
/// is the mutant that is being run, and `$` for the original.
pub struct Mutant {
    pub name: &'static str,
    pub file: &'static str,
    pub original: &'static str,
    pub mutated: &'static str,
}

const SKIP: &str = "if !ON { $ }";
const SUCCEED: &str = "(if ON { Ok(()) } else { $ })";

#[rustfmt::skip]
const ROWS: &[[&str; 4]] = &[
    // The log.
    ["new-segment-sync", "log/segment.rs", "file.sync()", SUCCEED],
    ["segment-listed-first", "engine/supply.rs", "manifest.replace(new, &self.folder)",
     "if ON { new.files().values().for_each(|file| file.set_kept(true)); *manifest = new; Ok(()) } else { $ }"],
    ["log-sync", "log/tail.rs", "segment.file.sync()", SUCCEED],
    ["sealed-segment-sync", "log/tail.rs", ".chain(self.segments())",
     ".chain(self.segments().skip(if ON { self.sealed.len() } else { 0 }))"],
    ["marked-segment-sync", "log/tail.rs", "marked.iter()", "$.filter(|_| !ON)"],
    ["mark", "log/tail.rs", "header::write_mark(&newest.file, sequence)", SUCCEED],
    ["mark-after-sync", "engine/sync.rs", "unsynced.sync(marked)",
     "if ON { unsynced.mark(sequence)?; } $"],
    ["commit-waits-for-sync", "engine/commit.rs", "self.sync_through(awaited)", SUCCEED],
    ["visible-after-durable", "engine/commit.rs", "if is_visible {", "if is_visible || ON {"],
    ["sync-call", "engine/sync.rs", "self.sync_through(last)", SUCCEED],
    ["tick-sync", "engine/keeper.rs", "if needs_sync {", "if needs_sync && !ON {"],
    ["quiet-tick-sync", "engine/keeper.rs", "watch.quiet_ticks == 1", "$ && !ON"],
    ["feed-shows-only-durable", "engine/consumers.rs",
     "MutexGuard::unlocked(&mut guard, || self.sync_through(last))?;", "if ON { self.durable.store(last, Relaxed); break; } $"],
    ["close-sync", "engine/close.rs", "self.sync_log_and_mark()", SUCCEED],
    // Failures.
    ["failed-sync-stops-writes", "engine/sync.rs", ".map_err(|error| self.folder.fail(error))?;",
     ".map_err(|error| if ON { error } else { self.folder.fail(error) })?;"],
    ["failed-sync-noted", "folder/writable.rs", "self.stored.folder.note_failed_sync();", SKIP],
    ["failed-append-cut-off", "log/tail.rs", "segment.file.truncate(self.offset)", SUCCEED],
    ["failed-append-sync", "engine/commit.rs", "self.sync_log().err().unwrap_or(error)", "if ON { error } else { $ }"],
    ["files-kept-after-failure", "folder/mod.rs", "self.check_sound()?;", SKIP],
    // Recovery.
    ["unsynced-values-checked", "log/replay.rs", "frame.sequence <= mark", "$ || ON"],
    ["torn-tail-cut-off", "log/replay.rs", "file.truncate(*end)", SUCCEED],
    ["rewrite-after-failed-sync", "log/replay.rs", "if failed_sync {", "if failed_sync && !ON {"],
    ["replayed-log-sync", "log/replay.rs", "            }\n            file.sync()?;",
     "} if !ON { file.sync()?; }"],
    ["recovery-mark", "log/replay.rs", "header::write_mark(&file, self.sequence)", SUCCEED],
    ["recovery-mark-sync", "log/replay.rs", "file.sync()?;\n        }\n        Ok(())",
     "if !ON { file.sync()?; } } Ok(())"],
    ["recovery-directory-sync", "engine/open.rs", "self.folder.sync()", SUCCEED],
    // The index and the manifest.
    ["parent-sync", "manifest/store.rs", "folder.sync_parent()", SUCCEED],
    ["output-sync", "folder/output.rs", "self.file.sync()", SUCCEED],
    ["log-before-index", "engine/install.rs", "self.sync_log()", SUCCEED],
    ["manifest-sync", "folder/mod.rs", "draft.sync()", SUCCEED],
    ["files-before-manifest", "folder/mod.rs", "self.sync()?;\n        self.adopt_draft",
     "if !ON { self.sync()?; } self.adopt_draft"],
    ["rename-sync", "folder/mod.rs", "self.sync()\n    }", "if ON { Ok(()) } else { self.sync() } }"],
    ["manifest-before-removal", "engine/install.rs", "new.remove_segments(&removed);",
     "for id in removed.iter().filter(|_| ON) { \
      self.folder.remove(&new.segments[id].file.name().to_string())?; } $"],
    ["copy-removed-first", "manifest/store.rs", "folder.remove(name::MANIFEST_COPY)", SUCCEED],
    ["deadlines-before-their-runs-go", "engine/mending.rs", "self.sync_log()", SUCCEED],
    // Replication.
    ["applied-sync", "engine/replica/apply.rs", "self.sync_through(last)", SUCCEED],
    ["set-aside-sync", "folder/mod.rs", "file.sync()", SUCCEED],
    ["checkpoint-after-confirmed", "engine/checkpoint.rs", "!self.holds_checkpoint(writer)", "$ || ON"],
    // Backups.
    ["source-before-backup", "engine/capture.rs", "if self.read_only {", "if self.read_only || ON {"],
    ["earlier-backup-sync", "maintenance/backup.rs", "target.sync()", SUCCEED],
    ["unfinished-mark", "maintenance/target.rs", "self.write(name::UNFINISHED, &[])", SUCCEED],
    ["unfinished-mark-sync", "maintenance/target.rs", "self.sync()?;", SKIP],
    ["backup-parent-sync", "maintenance/target.rs", "self.sync_parent()", SUCCEED],
    ["backup-file-sync", "folder/import.rs", "draft.sync()", SUCCEED],
    ["only-last-segment-vouches", "maintenance/backup.rs", "Some(file.id()) == last_segment", "$ || ON"],
    ["backup-manifest-before-removal", "maintenance/backup.rs", "manifest.store(&target)?;",
     "if ON { manifest.sweep(&target)?; } $"],
    ["finished-sync", "maintenance/target.rs", "self.sync()\n    }", "if ON { Ok(()) } else { self.sync() } }"],
];

pub fn all() -> impl Iterator<Item = Mutant> {
    ROWS.iter().map(|&[name, file, original, mutated]| Mutant { name, file, original, mutated })
}
