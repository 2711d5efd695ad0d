//! Tables of JSON documents that are found by several keys, and that announce their own expiry.
//!
//! ```
//! use std::time::Duration;
//! use neap::table::Scan;
//!
//! # fn main() -> neap::Result<()> {
//! # let folder = tempfile::tempdir().unwrap();
//! # let db = neap::Db::open(folder.path(), neap::Options::new())?;
//! let definition = r#"{
//!     "fields": {"room": "string", "user": "string", "until": "integer"},
//!     "hashKey": "room", "sortKey": "user", "expireKey": "until",
//!     "subIndices": {"rooms": {"hashKey": "user"}}
//! }"#;
//! let present = db.table("present", &definition.parse()?)?;
//! present.upsert(r#"{"$set": {"room": "hall", "user": "ada"}}"#)?;
//! let rooms = present.scan(&Scan::new().index("rooms").hash("ada"))?;
//! assert_eq!(rooms.documents.get(0), Some(r#"{"room":"hall","user":"ada"}"#));
//!
//! let position = present.subscribe("greeter")?;
//! present.upsert(r#"{"$set": {"room": "hall", "user": "ada", "until": 1}}"#)?;
//! for (id, document) in present.expired(position, 100, Duration::MAX)?.iter() {
//!     println!("goodbye, {document}");
//!     present.acknowledge("greeter", id)?;
//! }
//! # Ok(())
//! # }
//! ```
//!
//! A table is a few ordinary spaces whose names start with [`SPACE_PREFIX`], and this module uses
//! only the engine's public calls.

mod bundle;
mod catalog;
mod definition;
mod document;
mod edit;
mod expiry;
mod key;
mod layout;
mod outbox;
mod page;
mod redefine;
mod scan;
mod store;
mod sweeper;
mod write;

use std::fmt;
use std::sync::Arc;

pub use definition::{Definition, FieldType, IndexKeys};
pub use key::Key;
pub use outbox::Expired;
pub use page::{Cursor, Documents, Page};
pub use scan::Scan;
pub use write::Upserted;

use crate::{Db, Result};
use store::Store;
use sweeper::Sweeper;

/// How the names of the spaces that hold tables start. Write to them only through a [`Table`].
pub const SPACE_PREFIX: &str = "neap.table/";

/// An open table. Clones are handles on the same one, and any thread may use them.
///
/// A row whose time has come is never read. While the table is open, a background thread removes
/// such rows and announces each as [expired](Self::expired).
#[derive(Clone)]
pub struct Table {
    store: Arc<Store>,
    _sweeper: Arc<Sweeper>,
}

impl Table {
    /// The table's name.
    pub fn name(&self) -> &str {
        &self.store.name
    }

    /// The database that it belongs to.
    pub fn db(&self) -> &Db {
        &self.store.db
    }

    /// Its definition as it is now.
    pub fn definition(&self) -> Result<Definition> {
        self.db().now()?;
        Ok(self.store.layout()?.definition.clone())
    }

    /// The number of its rows, in constant time. One that is due counts until it is removed, which
    /// [`expire`](Self::expire) does at once.
    pub fn count(&self) -> Result<u64> {
        self.store.layout()?.number(layout::ROW_COUNT)
    }

    /// As [`count`](Self::count), for the rows that have the hash key of `index`.
    pub fn count_in(&self, index: &str) -> Result<u64> {
        let layout = self.store.layout()?;
        layout.number(&layout.index(index)?.count_key)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("db", self.db()).field("name", &self.name()).finish()
    }
}
