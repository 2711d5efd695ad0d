//! Transactions.

use std::ffi::c_void;

use super::change::neap_packed_change;
use super::commit::durability;
use super::db::neap_db;
use super::error::neap_status::{self, *};
use super::error::{Result, invalid, neap_error};
use super::expiry::neap_expiry;
use super::guard::{free, guard};
use super::packer::{Packer, Values};
use super::pointer::{self, Handle, Out, give, handle, handle_mut, neap_bytes};
use super::request::{Request, unpack};
use super::space::neap_space;
use crate::{Db, Space, Transaction};

/// Reads and writes that take effect as if nothing else had run meanwhile, or not at all.
///
/// It takes no locks. Its reads see the moment at which it began, and its own writes. Like a
/// snapshot, it holds the memory and files of that moment until it is committed or freed.
pub struct neap_transaction {
    /// `None` once it has been committed.
    running: Option<Transaction>,
    db: Db,
}

impl Handle for neap_transaction {
    const NAME: &str = "transaction";

    fn db(&self) -> Option<&Db> {
        Some(&self.db)
    }
}

#[cold]
fn ended() -> Box<neap_error> {
    invalid(format_args!("the transaction has ended with its commit; begin another"))
}

unsafe fn working_on<'a>(
    transaction: *mut neap_transaction,
    space: *mut neap_space,
) -> Result<(&'a mut Transaction, &'a Space)> {
    Ok((handle_mut(transaction)?.running.as_mut().ok_or_else(ended)?, handle(space)?.live()?))
}

/// Makes a call that adds one write.
unsafe fn write<'a>(
    transaction: *mut neap_transaction,
    space: *mut neap_space,
    err: *mut *mut neap_error,
    request: impl FnOnce() -> Result<Request<'a>>,
) -> neap_status {
    guard(transaction, err, || {
        let (transaction, space) = working_on(transaction, space)?;
        request()?.add_to_transaction(transaction, space)?;
        Ok(NEAP_OK)
    })
}

/// Begins a transaction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_transaction_begin(
    db: *mut neap_db,
    transaction: *mut *mut neap_transaction,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (out, db) = (Out::zeroed("transaction", transaction)?, &handle(db)?.0);
        out.set(give(neap_transaction { running: Some(db.transaction()?), db: db.clone() }));
        Ok(NEAP_OK)
    })
}

/// As neap_get. Unless the transaction wrote `key` first, its commit requires that the key still
/// holds what was read, or is still absent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_transaction_get(
    transaction: *mut neap_transaction,
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    buffer: *mut c_void,
    capacity: usize,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(transaction, err, || {
        let (packer, len) = (Packer::new(buffer, capacity)?, Out::new("value_len", value_len)?);
        let (transaction, space) = working_on(transaction, space)?;
        let value = transaction.get(space, pointer::key(key, key_len)?)?;
        Ok(value.map_or(NEAP_NOT_FOUND, |value| packer.answer(value, len)))
    })
}

/// As neap_transaction_get for `count` keys, which are answered as neap_get_many answers them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_transaction_get_many(
    transaction: *mut neap_transaction,
    space: *mut neap_space,
    keys: *const neap_bytes,
    count: usize,
    buffer: *mut c_void,
    capacity: usize,
    value_lens: *mut usize,
    done: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(transaction, err, || {
        let (done, keys) = (Out::zeroed("done", done)?, pointer::keys(keys, count)?);
        let mut values = Values::new(Packer::new(buffer, capacity)?, value_lens, count, done)?;
        let (transaction, space) = working_on(transaction, space)?;
        for key in keys {
            if !values.push(transaction.get(space, key)?) {
                break;
            }
        }
        Ok(values.status())
    })
}

/// Sets `key` to `value`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_transaction_put(
    transaction: *mut neap_transaction,
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    let unset = neap_expiry::default();
    neap_transaction_put_expiring(transaction, space, key, key_len, value, value_len, unset, err)
}

/// Sets `key` to `value` until `expiry`. The transaction itself sees it whatever the time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_transaction_put_expiring(
    transaction: *mut neap_transaction,
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    expiry: neap_expiry,
    err: *mut *mut neap_error,
) -> neap_status {
    write(transaction, space, err, || {
        let (key, value) = (pointer::key(key, key_len)?, pointer::value(value, value_len)?);
        Ok(Request::Put(key, value, expiry.decode()?))
    })
}

/// Removes `key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_transaction_delete(
    transaction: *mut neap_transaction,
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    write(transaction, space, err, || Ok(Request::Delete(pointer::key(key, key_len)?)))
}

/// As neap_batch_add_changes, for NEAP_CHANGE_PUT and NEAP_CHANGE_DELETE alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_transaction_add_changes(
    transaction: *mut neap_transaction,
    space: *mut neap_space,
    entries: *const c_void,
    entries_len: usize,
    changes: *const neap_packed_change,
    count: usize,
    done: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(transaction, err, || {
        let done = Out::zeroed("done", done)?;
        let (transaction, space) = working_on(transaction, space)?;
        unpack((entries, entries_len), ("changes", changes, count), done, |request| {
            request.add_to_transaction(transaction, space)
        })?;
        Ok(NEAP_OK)
    })
}

/// Applies the transaction's writes, with `flags` and `sequence` as in neap_commit. Returns
/// NEAP_CONFLICT if a key that it read no longer holds what it read; run it again in a new one.
///
/// Unless `flags` is refused, this ends the transaction whatever the result: it can only be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_transaction_commit(
    transaction: *mut neap_transaction,
    flags: u32,
    sequence: *mut u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(transaction, err, || {
        let durability = durability(flags)?;
        let transaction = handle_mut(transaction)?.running.take().ok_or_else(ended)?;
        let number = match durability {
            Some(durability) => transaction.commit_with(durability)?,
            None => transaction.commit()?,
        };
        Out::optional(sequence).inspect(|sequence| sequence.set(number));
        Ok(NEAP_OK)
    })
}

/// Frees a transaction. If it has not been committed, its writes are discarded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_transaction_free(transaction: *mut neap_transaction) {
    free(transaction);
}
