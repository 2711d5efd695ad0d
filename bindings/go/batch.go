package neap

/*
#include "callback.h"

#cgo noescape neap_batch_put_expiring
#cgo nocallback neap_batch_put_expiring
#cgo noescape neap_batch_delete
#cgo nocallback neap_batch_delete
#cgo noescape neap_batch_delete_range
#cgo nocallback neap_batch_delete_range
#cgo noescape neap_batch_merge
#cgo nocallback neap_batch_merge
#cgo noescape neap_batch_require
#cgo nocallback neap_batch_require
#cgo noescape neap_batch_add_changes
#cgo nocallback neap_batch_add_changes
#cgo noescape neap_batch_clear
#cgo nocallback neap_batch_clear
#cgo noescape neap_commit
#cgo nocallback neap_commit
*/
import "C"

import (
	"runtime"
	"unsafe"
)

// A Batch is changes to any spaces of one database, which [DB.Commit] applies in order and
// atomically. A change that is refused leaves the batch as it was. Make one with [NewBatch].
type Batch struct {
	handle[*C.neap_batch]
	stage     stage
	callsBack bool // whether it has a MergeCustom
}

// NewBatch returns an empty batch.
func NewBatch() *Batch {
	b := new(Batch)
	b.own(C.neap_batch_new(), func(ptr *C.neap_batch) { C.neap_batch_free(ptr) })
	return b
}

// Close frees the batch's memory, which the garbage collector does not count.
func (b *Batch) Close() error { return b.close() }

// Put adds a change that sets key to value.
func (b *Batch) Put(space *Space, key, value []byte) error {
	return b.add(space, C.NEAP_CHANGE_PUT, 0, key, value, Expiry{})
}

// PutExpiring adds a change that sets key to value until expiry.
func (b *Batch) PutExpiring(space *Space, key, value []byte, expiry Expiry) error {
	return b.add(space, C.NEAP_CHANGE_PUT, 0, key, value, expiry)
}

// Delete adds a change that removes key.
func (b *Batch) Delete(space *Space, key []byte) error {
	return b.add(space, C.NEAP_CHANGE_DELETE, 0, key, nil, Expiry{})
}

// DeleteRange adds a [Space.DeleteRange], which also removes keys put earlier in the batch.
func (b *Batch) DeleteRange(space *Space, lower, upper []byte) error {
	if len(upper) == 0 {
		return errNoUpper
	}
	return b.add(space, C.NEAP_CHANGE_DELETE_RANGE, 0, lower, upper, Expiry{})
}

// DeleteFrom adds a change that removes lower and every key after it.
func (b *Batch) DeleteFrom(space *Space, lower []byte) error {
	return b.add(space, C.NEAP_CHANGE_DELETE_RANGE, C.NEAP_DELETE_TO_END, lower, nil, Expiry{})
}

// Merge adds a [Space.Merge] with what key holds after the batch's earlier changes.
func (b *Batch) Merge(space *Space, key []byte, op MergeOp, operand []byte) error {
	return b.add(space, C.NEAP_CHANGE_MERGE, C.uint32_t(op), key, operand, Expiry{})
}

// Require adds the condition that key holds value just before the commit.
func (b *Batch) Require(space *Space, key, value []byte) error {
	return b.add(space, C.NEAP_CHANGE_REQUIRE, 0, key, value, Expiry{})
}

// RequireAbsent adds the condition that key is not there just before the commit.
func (b *Batch) RequireAbsent(space *Space, key []byte) error {
	return b.add(space, C.NEAP_CHANGE_REQUIRE, requireAbsent, key, nil, Expiry{})
}

const requireAbsent = 1

// add takes the fields of a neap_change, and for a condition the mode requireAbsent or 0.
func (b *Batch) add(space *Space, kind, mode C.uint32_t, key, value []byte, expiry Expiry) error {
	if err := b.enter(); err != nil {
		return err
	}
	defer b.leave()
	plain := kind == C.NEAP_CHANGE_PUT || kind == C.NEAP_CHANGE_DELETE
	if plain && b.stage.hold(space, kind, key, value, expiry) {
		return nil
	}
	if err := b.flush(); err != nil {
		return err
	}
	var e *C.neap_error
	var status C.neap_status
	switch kind {
	case C.NEAP_CHANGE_PUT:
		status = C.neap_batch_put_expiring(b.ptr, space.ptr, unsafe.Pointer(&first(key).byte), size(key),
			unsafe.Pointer(&first(value).byte), size(value), expiry.c(), &e)
	case C.NEAP_CHANGE_DELETE:
		status = C.neap_batch_delete(b.ptr, space.ptr, unsafe.Pointer(&first(key).byte), size(key), &e)
	case C.NEAP_CHANGE_DELETE_RANGE:
		status = C.neap_batch_delete_range(b.ptr, space.ptr, unsafe.Pointer(&first(key).byte), size(key),
			unsafe.Pointer(&first(value).byte), size(value), mode, &e)
	case C.NEAP_CHANGE_MERGE:
		b.callsBack = b.callsBack || mode == C.NEAP_MERGE_CUSTOM
		status = C.neap_batch_merge(b.ptr, space.ptr, unsafe.Pointer(&first(key).byte), size(key), mode,
			unsafe.Pointer(&first(value).byte), size(value), &e)
	case C.NEAP_CHANGE_REQUIRE:
		valueLen := size(value)
		if mode == requireAbsent {
			valueLen = absent
		}
		status = C.neap_batch_require(b.ptr, space.ptr, unsafe.Pointer(&first(key).byte), size(key),
			unsafe.Pointer(&first(value).byte), valueLen, &e)
	}
	return b.stage.added(space, len(key)+len(value), check(status, &e))
}

func (b *Batch) flush() error {
	s := &b.stage
	return s.flush(func() error {
		var done C.size_t
		var e *C.neap_error
		return check(C.neap_batch_add_changes(b.ptr, s.space.ptr, unsafe.Pointer(&first(s.data).byte), size(s.data),
			&s.changes[0], size(s.changes), &done, &e), &e)
	})
}

// Len returns the number of changes. Conditions are not among them. A closed batch has none.
func (b *Batch) Len() int {
	if b.enter() != nil {
		return 0
	}
	defer b.leave()
	return int(C.neap_batch_count(b.ptr)) + len(b.stage.changes)
}

// Size returns the length of all keys, bounds and values together, those of conditions too.
func (b *Batch) Size() int {
	if b.enter() != nil {
		return 0
	}
	defer b.leave()
	return int(C.neap_batch_size_bytes(b.ptr)) + len(b.stage.data)
}

// Reset empties the batch, and keeps its memory for reuse.
func (b *Batch) Reset() {
	if b.enter() != nil {
		return
	}
	defer b.leave()
	C.neap_batch_clear(b.ptr)
	b.stage.reset()
	b.callsBack = false
}

// Changes returns a copy of the changes, in order.
func (b *Batch) Changes() ([]Change, error) {
	if err := b.enter(); err != nil {
		return nil, err
	}
	defer b.leave()
	if err := b.flush(); err != nil {
		return nil, err
	}
	count := C.neap_batch_count(b.ptr)
	described := make([]C.neap_change, count)
	var e *C.neap_error
	if err := check(C.neap_batch_changes(b.ptr, unsafe.SliceData(described), count, &count, &e), &e); err != nil {
		return nil, err
	}
	changes := make([]Change, count)
	var space string
	for i, c := range described {
		changes[i] = changeOf(c.kind, c.mode, c.expiry, &space,
			lent(c.space.data, c.space.len), copyOf(c.key), copyOf(c.value))
	}
	return changes, nil
}

// Commit applies all of b or none of it, and returns the commit's sequence number. It returns
// [ErrConflict] if a condition does not hold. The batch stays as it is. One without changes commits
// nothing, and gives the number of the last commit.
func (db *DB) Commit(b *Batch) (sequence uint64, err error) { return db.CommitWith(b, 0) }

// CommitWith is [DB.Commit] with a durability other than the database's.
func (db *DB) CommitWith(b *Batch, durability Durability) (sequence uint64, err error) {
	defer runtime.KeepAlive(db)
	if err := b.enter(); err != nil {
		return 0, err
	}
	defer b.leave()
	if err := b.flush(); err != nil {
		return 0, err
	}
	if b.callsBack {
		outcome := C.neapgo_commit_custom(db.ptr, b.ptr, C.uint32_t(durability))
		return uint64(outcome.sequence), mergeError(outcome)
	}
	var number C.uint64_t
	var e *C.neap_error
	err = check(C.neap_commit(db.ptr, b.ptr, C.uint32_t(durability), &number, &e), &e)
	return uint64(number), err
}
