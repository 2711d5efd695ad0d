package neap

/*
#include "callback.h"

#cgo noescape neap_merge
#cgo nocallback neap_merge
#cgo noescape neap_merge_and_get
#cgo nocallback neap_merge_and_get
#cgo noescape neap_merge_result_append
#cgo nocallback neap_merge_result_append
*/
import "C"

import (
	"fmt"
	"runtime"
	"runtime/cgo"
	"unsafe"
)

// A MergeOp says how a merge combines its operand with the value of a key.
type MergeOp uint32

const (
	// MergeAdd adds 64-bit little-endian integers. It wraps, so it serves signed and unsigned
	// alike. An absent value is zero.
	MergeAdd MergeOp = C.NEAP_MERGE_ADD
	// MergeMax keeps the greater of two unsigned 64-bit little-endian integers.
	MergeMax MergeOp = C.NEAP_MERGE_MAX
	// MergeAppend adds the operand to the end of the value. An absent value is empty.
	MergeAppend MergeOp = C.NEAP_MERGE_APPEND
	// MergeCustom runs the function that was given to [Space.SetMergeFunc].
	MergeCustom MergeOp = C.NEAP_MERGE_CUSTOM
)

func (op MergeOp) String() string { return enumName(op, "none", "add", "max", "append", "custom") }

// Merge combines operand with the value of key, atomically. The result is stored as a plain value.
// It keeps the key's expiry, and an absent key gets the TTL of its space.
func (s *Space) Merge(key []byte, op MergeOp, operand []byte) error {
	defer runtime.KeepAlive(s)
	if op == MergeCustom {
		merged := s.mergeCustom(key, operand)
		freePinned(merged.pinned)
		return mergeError(merged)
	}
	var e *C.neap_error
	return check(C.neap_merge(s.ptr, unsafe.Pointer(&first(key).byte), size(key), C.uint32_t(op),
		unsafe.Pointer(&first(operand).byte), size(operand), &e), &e)
}

// MergeAndGet is [Space.Merge], and returns the new value.
func (s *Space) MergeAndGet(key []byte, op MergeOp, operand []byte) ([]byte, error) {
	defer runtime.KeepAlive(s)
	var merged C.neapgo_merged
	if op == MergeCustom {
		merged = s.mergeCustom(key, operand)
	} else {
		merged.status = C.neap_merge_and_get(s.ptr, unsafe.Pointer(&first(key).byte), size(key), C.uint32_t(op),
			unsafe.Pointer(&first(operand).byte), size(operand),
			&merged.pinned, &merged.value.data, &merged.value.len, &merged.error)
	}
	if err := mergeError(merged); err != nil {
		return nil, err
	}
	defer freePinned(merged.pinned)
	return copyOf(merged.value), nil
}

// mergeCustom calls back, so C must have its bytes on the heap. It copies them, or else those of
// every other merge would escape too.
func (s *Space) mergeCustom(key, operand []byte) C.neapgo_merged {
	k, o := append([]byte{}, key...), append([]byte{}, operand...)
	return C.neapgo_merge_custom(s.ptr, unsafe.Pointer(&first(k).byte), size(k),
		unsafe.Pointer(&first(o).byte), size(o))
}

func mergeError(merged C.neapgo_merged) error {
	err := check(merged.status, &merged.error)
	if merged.failure == 0 {
		return err
	}
	failure := cgo.Handle(merged.failure)
	defer failure.Delete()
	if merged.status != C.NEAP_INVALID_ARGUMENT {
		return err
	}
	return fmt.Errorf("%w: %w", err, failure.Value().(error))
}

// A MergeFunc works out a [MergeCustom], and returns the key's new value. For an absent key, value
// is nil. The slices are its own, so it may append to value.
//
// An error or a panic refuses the whole commit. The caller gets an error that is [ErrInvalid], and
// that wraps the function's error or a [PanicError].
//
// It holds up all other writers, and may run more than once for one merge, so it should be quick
// and have no effects.
type MergeFunc func(key, value, operand []byte) ([]byte, error)

// SetMergeFunc sets or replaces the space's merge operator, until the database closes. Reading what
// was merged never needs it.
func (s *Space) SetMergeFunc(merge MergeFunc) error {
	defer runtime.KeepAlive(s)
	if merge == nil {
		return errorf(ErrInvalid, "the MergeFunc is nil")
	}
	var e *C.neap_error
	return check(C.neapgo_set_merge_operator(s.ptr, s.register(&callback{merge: merge}), &e), &e)
}

// neapgoMerge returns a handle on its failure, or 0, in place of that of an earlier run.
//
//export neapgoMerge
func neapgoMerge(context C.uintptr_t, key, value, operand C.neap_bytes, result *C.neap_merge_result, earlier C.uintptr_t) C.uintptr_t {
	if earlier != 0 {
		cgo.Handle(earlier).Delete()
	}
	err := contained(func() error {
		merged, err := resolve[callback](context).merge(copyOf(key), copyOf(value), copyOf(operand))
		if err != nil {
			return err
		}
		var e *C.neap_error
		return check(C.neap_merge_result_append(result, unsafe.Pointer(&first(merged).byte), size(merged), &e), &e)
	})
	if err == nil {
		return 0
	}
	return C.uintptr_t(cgo.NewHandle(err))
}
