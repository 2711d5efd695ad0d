//! Removes a database.

use std::path::Path;

use super::target::Target;
use crate::folder::name;
use crate::{Options, Result};

/// Removes the files of the database in the directory `path`, which no writer may have open. The
/// directory stays, with anything else that is in it. If the call fails, what is left cannot be
/// opened, and it may be repeated.
pub fn destroy(path: impl AsRef<Path>) -> Result<()> {
    let target = Target::open(path.as_ref(), Options::new().create(false))?;
    if !target.has(name::MANIFEST)? {
        target.refuse_foreign(&target.list()?)?;
    }
    target.write(name::UNFINISHED, &[])?;
    target.sync()?;
    target.remove_ours(target.list()?)?;
    target.finish()
}
