package neap

/*
#include <neap.h>

#cgo noescape neap_transaction_get
#cgo nocallback neap_transaction_get
#cgo noescape neap_transaction_get_many
#cgo nocallback neap_transaction_get_many
#cgo noescape neap_transaction_put_expiring
#cgo nocallback neap_transaction_put_expiring
#cgo noescape neap_transaction_delete
#cgo nocallback neap_transaction_delete
#cgo noescape neap_transaction_add_changes
#cgo nocallback neap_transaction_add_changes
#cgo noescape neap_transaction_commit
#cgo nocallback neap_transaction_commit
*/
import "C"

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"unsafe"
)

// A Tx is reads and writes that take effect as if nothing else had run meanwhile, or not at all.
//
// It takes no locks. Its reads see the moment at which it began, and its own writes. Like a
// snapshot, it holds the memory and files of that moment until it is committed or closed.
type Tx struct {
	handle[*C.neap_transaction]
	db    *DB
	stage stage
}

// Begin begins a transaction. [DB.Update] also commits it, and tries again after a conflict.
func (db *DB) Begin() (*Tx, error) {
	var ptr *C.neap_transaction
	var e *C.neap_error
	if err := check(C.neap_transaction_begin(db.ptr, &ptr, &e), &e); err != nil {
		return nil, err
	}
	tx := &Tx{db: db}
	tx.own(ptr, func(ptr *C.neap_transaction) { C.neap_transaction_free(ptr) })
	return tx, nil
}

// Update runs fn in a transaction, and commits that unless fn returns an error. After a conflict it
// runs fn again in a new one, until ctx is done.
func (db *DB) Update(ctx context.Context, fn func(tx *Tx) error) error {
	for ctx.Err() == nil {
		if conflict, err := db.attempt(fn); !conflict {
			return err
		}
	}
	return ctx.Err()
}

func (db *DB) attempt(fn func(tx *Tx) error) (conflict bool, err error) {
	tx, err := db.Begin()
	if err != nil {
		return false, err
	}
	defer tx.Close()
	if err := fn(tx); err != nil {
		return false, err
	}
	_, err = tx.Commit()
	return errors.Is(err, ErrConflict), err
}

// Close releases the transaction. If it has not been committed, its writes are discarded.
func (tx *Tx) Close() error { return tx.close() }

// Get returns the value of key, or [ErrNotFound]. Unless the transaction wrote the key first, its
// commit requires that the key still holds what was read, or is still absent.
func (tx *Tx) Get(space *Space, key []byte) ([]byte, error) {
	return nilOnError(tx.AppendValue([]byte{}, space, key))
}

// AppendValue is [Tx.Get] in the manner of [View.AppendValue].
func (tx *Tx) AppendValue(dst []byte, space *Space, key []byte) ([]byte, error) {
	defer runtime.KeepAlive(space)
	if err := tx.enterFlushed(); err != nil {
		return dst, err
	}
	defer tx.leave()
	for {
		buffer, key := spare(dst, key)
		var valueLen C.size_t
		var e *C.neap_error
		status := C.neap_transaction_get(tx.ptr, space.ptr, unsafe.Pointer(&first(key).byte), size(key),
			unsafe.Pointer(&first(buffer).byte), size(buffer), &valueLen, &e)
		n, err := measured(status, valueLen, e)
		if n <= len(buffer) {
			return dst[:len(dst)+n], err
		}
		dst = slices.Grow(dst, n)
	}
}

// GetMany is [Tx.Get] in the manner of [View.GetMany].
func (tx *Tx) GetMany(space *Space, keys ...[]byte) ([][]byte, error) {
	defer runtime.KeepAlive(space)
	if err := tx.enterFlushed(); err != nil {
		return nil, err
	}
	defer tx.leave()
	return readMany(keys, func(keys []C.neap_bytes, buffer []byte, lens []C.size_t) (C.neap_status, C.size_t, *C.neap_error) {
		var done C.size_t
		var e *C.neap_error
		status := C.neap_transaction_get_many(tx.ptr, space.ptr, unsafe.SliceData(keys), size(keys),
			unsafe.Pointer(&first(buffer).byte), size(buffer), unsafe.SliceData(lens), &done, &e)
		return status, done, e
	})
}

// Put sets key to value.
func (tx *Tx) Put(space *Space, key, value []byte) error {
	return tx.write(space, C.NEAP_CHANGE_PUT, key, value, Expiry{})
}

// PutExpiring sets key to value until expiry. The transaction itself sees it whatever the time.
func (tx *Tx) PutExpiring(space *Space, key, value []byte, expiry Expiry) error {
	return tx.write(space, C.NEAP_CHANGE_PUT, key, value, expiry)
}

// Delete removes key.
func (tx *Tx) Delete(space *Space, key []byte) error {
	return tx.write(space, C.NEAP_CHANGE_DELETE, key, nil, Expiry{})
}

func (tx *Tx) write(space *Space, kind C.uint32_t, key, value []byte, expiry Expiry) error {
	if err := tx.enter(); err != nil {
		return err
	}
	defer tx.leave()
	if tx.stage.hold(space, kind, key, value, expiry) {
		return nil
	}
	if err := tx.flush(); err != nil {
		return err
	}
	var e *C.neap_error
	var status C.neap_status
	if kind == C.NEAP_CHANGE_DELETE {
		status = C.neap_transaction_delete(tx.ptr, space.ptr, unsafe.Pointer(&first(key).byte), size(key), &e)
	} else {
		status = C.neap_transaction_put_expiring(tx.ptr, space.ptr, unsafe.Pointer(&first(key).byte), size(key),
			unsafe.Pointer(&first(value).byte), size(value), expiry.c(), &e)
	}
	return tx.stage.added(space, len(key)+len(value), check(status, &e))
}

func (tx *Tx) flush() error {
	s := &tx.stage
	return s.flush(func() error {
		var done C.size_t
		var e *C.neap_error
		return check(C.neap_transaction_add_changes(tx.ptr, s.space.ptr, unsafe.Pointer(&first(s.data).byte), size(s.data),
			&s.changes[0], size(s.changes), &done, &e), &e)
	})
}

// enterFlushed enters, with every write so far given to C.
func (tx *Tx) enterFlushed() error {
	if err := tx.enter(); err != nil {
		return err
	}
	err := tx.flush()
	if err != nil {
		tx.leave()
	}
	return err
}

// Commit applies the writes, and returns the commit's sequence number. It returns [ErrConflict] if
// a key that was read no longer holds what was read. Whatever the result, the transaction has
// ended, and can only be closed.
func (tx *Tx) Commit() (sequence uint64, err error) { return tx.CommitWith(0) }

// CommitWith is [Tx.Commit] with a durability other than the database's.
func (tx *Tx) CommitWith(durability Durability) (sequence uint64, err error) {
	if err := tx.enterFlushed(); err != nil {
		return 0, err
	}
	defer tx.leave()
	tx.stage.reset() // A later write must reach C, to be refused.
	var number C.uint64_t
	var e *C.neap_error
	err = check(C.neap_transaction_commit(tx.ptr, C.uint32_t(durability), &number, &e), &e)
	return uint64(number), err
}
