package neap

/*
#include "unchecked.h"

#cgo noescape unchecked_get
#cgo nocallback unchecked_get
#cgo noescape neap_exists
#cgo nocallback neap_exists
#cgo noescape neap_value_len
#cgo nocallback neap_value_len
#cgo noescape neap_get_part
#cgo nocallback neap_get_part
#cgo noescape neap_get_pinned
#cgo nocallback neap_get_pinned
#cgo noescape neap_pinned_free
#cgo nocallback neap_pinned_free
*/
import "C"

import (
	"bytes"
	"runtime"
	"slices"
	"unsafe"
)

// A View reads one space: as it is now, if it is part of a [Space], or as a [Snapshot] saw it.
type View struct {
	ptr      *C.neap_space
	db       *DB
	snapshot *Snapshot // nil for the present
	origin   *Space    // has the cleanup that frees ptr, so a copy must keep it reachable
	name     string
}

// enter keeps ptr valid until leave, and returns false if it is too late for that.
func (v *View) enter() (*latch, bool) {
	if v.snapshot == nil {
		return nil, true
	}
	l := v.snapshot.gate.enter()
	return l, l != nil
}

func (v *View) leave(l *latch) {
	if l != nil {
		v.snapshot.gate.leave(l)
	}
	runtime.KeepAlive(v)
}

// Name returns the name of the space.
func (v *View) Name() string { return v.name }

// A value of up to this length is read with one lookup, although its length is not known.
const shortValueLen = 2048

// Get returns the value of key, or [ErrNotFound]. A value is never nil, even if it is empty.
func (v *View) Get(key []byte) ([]byte, error) {
	var short [shortValueLen]byte
	n, err := v.read(key, short[:])
	switch {
	case err != nil:
		return nil, err
	case n > len(short):
		return nilOnError(v.AppendValue(make([]byte, 0, n), key))
	}
	return bytes.Clone(short[:n]), nil
}

func nilOnError(value []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return value, nil
}

// AppendValue appends the value of key to dst and returns the result, or dst and an error such as
// [ErrNotFound]. It does not allocate if dst has room.
func (v *View) AppendValue(dst, key []byte) ([]byte, error) {
	for {
		buffer, key := spare(dst, key)
		n, err := v.read(key, buffer)
		if n <= len(buffer) {
			return dst[:len(dst)+n], err
		}
		dst = slices.Grow(dst, n)
	}
}

// read returns the length of the value of key, and copies the value to buffer if it fits.
func (v *View) read(key, buffer []byte) (int, error) {
	l, ok := v.enter()
	if !ok {
		return 0, ErrClosed
	}
	got := C.unchecked_get(address(unsafe.Pointer(v.ptr)), plain(key), size(key), plain(buffer), size(buffer))
	v.leave(l)
	return measured(got.status, got.count, got.error)
}

// measured gives the length that a read reported, whether or not the value fitted.
func measured(status C.neap_status, n C.size_t, e *C.neap_error) (int, error) {
	if status == C.NEAP_OK || status == C.NEAP_BUFFER_TOO_SMALL {
		return int(n), nil
	}
	return 0, failed(status, e)
}

// Has reports whether key is there, without reading its value.
func (v *View) Has(key []byte) (bool, error) {
	l, ok := v.enter()
	if !ok {
		return false, ErrClosed
	}
	defer v.leave(l)
	var e *C.neap_error
	return succeeded(check(C.neap_exists(v.ptr, unsafe.Pointer(&first(key).byte), size(key), &e), &e), ErrNotFound)
}

// ValueLen returns the length of the value of key without reading it, or [ErrNotFound].
func (v *View) ValueLen(key []byte) (int, error) {
	l, ok := v.enter()
	if !ok {
		return 0, ErrClosed
	}
	defer v.leave(l)
	var n C.size_t
	var e *C.neap_error
	status := C.neap_value_len(v.ptr, unsafe.Pointer(&first(key).byte), size(key), &n, &e)
	return measured(status, n, e)
}

// ReadPart copies the value of key from offset on to dst, as far as both reach, and returns how
// much it copied, or [ErrNotFound]. Of a large value it reads little more than that part.
func (v *View) ReadPart(dst, key []byte, offset int) (int, error) {
	if offset < 0 {
		return 0, errorf(ErrInvalid, "the offset %d is negative", offset)
	}
	l, ok := v.enter()
	if !ok {
		return 0, ErrClosed
	}
	defer v.leave(l)
	dst, key = spare(dst[:0:len(dst)], key)
	var n C.size_t
	var e *C.neap_error
	status := C.neap_get_part(v.ptr, unsafe.Pointer(&first(key).byte), size(key), C.size_t(offset),
		unsafe.Pointer(&first(dst).byte), size(dst), &n, &e)
	return measured(status, n, e)
}

// Borrow calls use with the value of key where it lies, which spares a large value its copy. It
// returns what use returns, or [ErrNotFound].
//
// The slice is the engine's memory. Changing it, or touching it after use has returned, may crash
// the program. Until then it is valid whatever becomes of the key or the database.
func (v *View) Borrow(key []byte, use func(value []byte) error) error {
	l, ok := v.enter()
	if !ok {
		return ErrClosed
	}
	var pinned *C.neap_pinned
	var value unsafe.Pointer
	var n C.size_t
	var e *C.neap_error
	status := C.neap_get_pinned(v.ptr, unsafe.Pointer(&first(key).byte), size(key), &pinned, &value, &n, &e)
	v.leave(l)
	if err := check(status, &e); err != nil {
		return err
	}
	defer freePinned(pinned)
	return use(lent(value, n))
}

func freePinned(pinned *C.neap_pinned) { C.neap_pinned_free(pinned) }

// Estimate returns roughly the number of keys with lower <= key < upper, and the length of those
// keys and their values together. An empty upper reaches to the end. It takes little time, however
// large the range.
func (v *View) Estimate(lower, upper []byte) (keys, bytes int64, err error) {
	l, ok := v.enter()
	if !ok {
		return 0, 0, ErrClosed
	}
	defer v.leave(l)
	var cKeys, cBytes C.uint64_t
	var e *C.neap_error
	err = check(C.neap_estimate(v.ptr, unsafe.Pointer(&first(lower).byte), size(lower),
		unsafe.Pointer(&first(upper).byte), size(upper), &cKeys, &cBytes, &e), &e)
	return int64(cKeys), int64(cBytes), err
}
