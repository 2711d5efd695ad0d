//! The table of the `table/` rows: who is in which room, through which host, and until when.

use anyhow::Result;

/// A row. It is keyed by room and user. One index is by host and time, and the other by user and room.
pub struct Seat {
    pub room: String,
    pub user: String,
    pub host: String,
    pub seen: i64,
    pub until: i64,
    /// The fields to set, these among them, as JSON.
    pub fields: String,
}

#[derive(Clone, Copy)]
pub enum Order {
    ByRoom,
    ByHost,
}

/// Each read lends documents to `visit`, but none that has expired.
pub trait SeatTable: Sync {
    /// One thread's way to read.
    type Reader;

    fn reader(&self) -> Result<Self::Reader>;
    /// Returns the length of the new document.
    fn upsert(&self, seat: &Seat) -> Result<usize>;
    fn get(
        &self,
        reader: &mut Self::Reader,
        room: &str,
        user: &str,
        visit: impl FnMut(&[u8]),
    ) -> Result<()>;
    fn scan(
        &self,
        reader: &mut Self::Reader,
        by: (Order, &str),
        limit: usize,
        visit: impl FnMut(&[u8]),
    ) -> Result<()>;
    fn sync(&self) -> Result<()>;

    /// Runs upserts that are not timed, in whatever way is quickest.
    fn preload(&self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        write()
    }

    /// Does the background work that is left.
    fn settle(&self) -> Result<()>;
}
