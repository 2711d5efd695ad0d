//! Brings in the files of another folder, for a backup.

use std::io;

use super::{Folder, StoredFile, name};
use crate::{Error, Result};

const PIECE_BYTES: usize = 2 << 20;

impl Folder {
    /// Gives `file` its name here too, in place of any stray. Returns whether that could be done.
    pub fn link(&self, file: &StoredFile) -> Result<bool> {
        let name = file.name().to_string();
        self.remove(&name)?;
        file.folder.call("link", &name, |source| {
            Ok(self.call("link", &name, |directory| directory.link(source, &name)).is_ok())
        })
    }

    /// Makes a durable copy of the first `size` bytes of `file`, with `head` over its start. It then
    /// takes the place of any file of that name. `copied` is told the length of each piece.
    pub fn copy(
        &self,
        (file, size): (&StoredFile, usize),
        head: &[u8],
        mut copied: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let failed = |cause: io::Error| Error::io("write", &self.path.join(name::DRAFT), cause);
        let draft = self.call("create", name::DRAFT, |directory| directory.create(name::DRAFT))?;
        draft.write_at(head, 0).map_err(failed)?;
        let mut offset = head.len();
        while offset < size {
            // Not through the mapping, where a media error would be a signal.
            let piece =
                file.pread(offset, (PIECE_BYTES - offset % PIECE_BYTES).min(size - offset))?;
            draft.write_at(&piece, offset).map_err(failed)?;
            draft.start_writeback(offset, piece.len());
            offset += piece.len();
            copied(piece.len())?;
        }
        draft.sync().map_err(failed)?;
        self.adopt_draft(&file.name().to_string())
    }
}
