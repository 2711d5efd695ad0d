//! Copies a running database as it is at one commit.
//!
//! Files that the index accounts for never change, so they can be linked, and an earlier backup's
//! are kept. The log after them is copied, because recovery writes to it. The manifest comes last,
//! so an earlier backup stays whole until the new one is.

use std::path::Path;

use super::progress::{Meter, Watcher};
use super::target::Target;
use crate::engine::{Capture, Engine};
use crate::folder::{FileKind, Files, StoredFile, name};
use crate::id::Sequence;
use crate::log::{LogPoint, header};
use crate::manifest::{Backup, Manifest, Standing};
use crate::{Error, ErrorKind, Options, Result};

/// Whether a backup may share files with its database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linking {
    /// On the same file system, files that never change are hard links. That is quick and takes no
    /// room, but damage to such a file hits both.
    #[default]
    WherePossible,
    /// Every file is a copy.
    Never,
}

pub fn backup(
    engine: &Engine,
    path: &Path,
    linking: Linking,
    watcher: Watcher<'_>,
) -> Result<Sequence> {
    engine.check_open()?;
    // Locked first, so that of two backups to one folder the later has the later commit.
    let target = Target::open(path, Options::new().disk(engine.disk.clone()))?;
    let rewinds = engine.rewinds();
    let Capture { mut manifest, end, .. } = engine.capture_durably()?;
    manifest.segments.retain(|&id, own| own.file.name().kind != FileKind::Log || id <= end.segment);
    let size = |file: &StoredFile| match file.name().kind {
        FileKind::Log if file.id() == end.segment => end.offset,
        _ => file.size(),
    };
    // The last segment carries the mark. After an empty one, another could still grow without it.
    let is_unused = |file: &StoredFile| {
        file.id() > manifest.replay_from.segment && size(file) <= LogPoint::FIRST_OFFSET
    };
    let unused = manifest.log().rev().take_while(|segment| is_unused(&segment.file));
    let unused: Vec<_> = unused.map(|segment| segment.file.id()).collect();
    manifest.remove_segments(&unused);

    let is_first = target.start_afresh()?;
    let earlier =
        (!is_first).then(|| earlier_backup(&target, &manifest, end.sequence, size)).transpose()?;
    let has_links = linking == Linking::WherePossible;
    let must_unlink = !has_links && earlier.iter().any(|(backup, _)| backup.has_links);
    let earlier = earlier.map(|(_, files)| files).unwrap_or_default();
    manifest.backup = Some(Backup { sequence: end.sequence, has_links });
    manifest.standing = manifest.standing.map(Standing::of_copy);
    let mut files: Vec<_> = manifest.files().into_values().collect();
    files.retain(|file| {
        must_unlink || earlier.get(&file.id()).is_none_or(|old| old.size() != size(file))
    });
    files.sort_unstable_by_key(|file| file.id());

    let last_segment = manifest.log().next_back().map(|segment| segment.file.id());
    let mut meter = Meter::start(files.iter().map(|file| size(file)).sum(), watcher)?;
    let mut advance = |bytes| meter.add(bytes).and_then(|()| engine.check_open());
    for file in &files {
        let may_link = has_links && manifest.has_indexed(file) && !earlier.contains_key(&file.id());
        if may_link && target.link(file)? {
            advance(file.size())?;
            continue;
        }
        // Only the last segment vouches for the commits, since an earlier manifest may lack it.
        let mark = if Some(file.id()) == last_segment { end.sequence } else { 0 };
        let head = (file.name().kind == FileKind::Log).then(|| header::encode(file, mark));
        target.copy((file, size(file)), head.as_ref().map_or(&[], |head| head), &mut advance)?;
    }

    if engine.rewinds() != rewinds {
        return Err(Error::new(ErrorKind::Superseded, "commits were set aside during the backup"));
    }
    target.set_next_id(engine.folder.next_id());
    manifest.store(&target)?;
    manifest.sweep(&target)?;
    target.finish()?;
    meter.finish();
    Ok(end.sequence)
}

/// The backup in `target` and its files, if it is an earlier state of the database that has
/// `manifest` and reaches to commit `last`. What a failed update left there is removed.
fn earlier_backup(
    target: &Target,
    manifest: &Manifest,
    last: Sequence,
    size: impl Fn(&StoredFile) -> usize,
) -> Result<(Backup, Files)> {
    let refuse =
        |why| Err(Error::invalid(format!("{:?} {why}; choose an empty folder", target.path())));
    let earlier = Manifest::salvage(target, name::MANIFEST)?;
    if earlier.seed != manifest.seed {
        return refuse("holds another database");
    }
    let Some(backup) = earlier.backup else {
        return refuse("is not a backup, or has been written to since it was one");
    };
    let (old_files, files) = (earlier.files(), manifest.files());
    let has_grown_from = |old: &StoredFile| {
        files.get(&old.id()).is_none_or(|new| {
            (new.name(), new.origin().opening) == (old.name(), old.origin().opening)
                && size(new) >= old.size()
        })
    };
    let is_earlier =
        backup.sequence <= last && manifest.lineage.agrees_with(&earlier.lineage, backup.sequence);
    if !is_earlier || !old_files.values().all(|old| has_grown_from(old)) {
        return refuse("is a backup of a later state of this database, or of a copy of it");
    }
    // Its manifest must be durable before anything is removed on its word.
    target.sync()?;
    earlier.sweep(target).map(|()| (backup, old_files))
}
