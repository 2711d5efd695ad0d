package neap

// #include <neap.h>
import "C"

import (
	"bytes"
	"strings"
	"unsafe"
)

// The engine's limits. A call that would pass one returns [ErrInvalid].
const (
	MaxKeyLen    = C.NEAP_MAX_KEY_BYTES
	MaxValueLen  = C.NEAP_MAX_VALUE_BYTES
	MaxBatchLen  = C.NEAP_MAX_BATCH_CHANGES
	MaxBatchSize = C.NEAP_MAX_BATCH_BYTES
)

const absent = C.NEAP_ABSENT

type cell struct{ byte }

var noCell cell

// first is how bytes go to C, always spelled unsafe.Pointer(&first(b).byte) within the call.
//
// Given the address of a field, cgo checks that field alone for Go pointers. Given any other
// pointer it checks the whole allocation, and panics over a key that is an array in a struct.
func first(b []byte) *cell {
	if len(b) == 0 {
		return &noCell
	}
	return (*cell)(unsafe.Pointer(&b[0]))
}

// plain and address are how bytes and handles go to the calls of unchecked.h.
func plain(b []byte) *C.uint8_t { return (*C.uint8_t)(&first(b).byte) }

func address(handle unsafe.Pointer) C.uintptr_t { return C.uintptr_t(uintptr(handle)) }

func size[T any](s []T) C.size_t { return C.size_t(len(s)) }

// lent gives C's bytes without a copy, or nil for an absent value.
func lent(data unsafe.Pointer, n C.size_t) []byte {
	if n == absent {
		return nil
	}
	return unsafe.Slice((*byte)(data), n)
}

// copyOf copies C's bytes. The result is nil only for an absent value.
func copyOf(b C.neap_bytes) []byte { return bytes.Clone(lent(b.data, b.len)) }

// take cuts n bytes off the front of *packed. An append to them cannot reach those that follow.
func take(packed *[]byte, n C.size_t) []byte {
	front := (*packed)[:n:n]
	*packed = (*packed)[n:]
	return front
}

// spare gives the capacity of dst past its length, as the buffer for a read of key. C forbids the
// two to overlap, so it gives a copy of a key that lies there.
func spare(dst, key []byte) (buffer, safeKey []byte) {
	buffer = dst[len(dst):cap(dst)]
	b, k := uintptr(unsafe.Pointer(first(buffer))), uintptr(unsafe.Pointer(first(key)))
	if k < b+uintptr(len(buffer)) && b < k+uintptr(len(key)) {
		key = bytes.Clone(key)
	}
	return buffer, key
}

// cString ends s with a NUL. It refuses one within s, where C would stop reading.
func cString(s string) (*C.char, error) {
	if strings.ContainsRune(s, 0) {
		return nil, errorf(ErrInvalid, "%q holds a NUL", s)
	}
	return (*C.char)(unsafe.Pointer(unsafe.StringData(s + "\x00"))), nil
}

// readText makes a call that copies text to a buffer, with more room until the text fits.
func readText(call func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, e **C.neap_error) C.neap_status) (string, error) {
	var n C.size_t
	var e *C.neap_error
	for {
		buffer := make([]byte, n+n/8+256)
		status := call(unsafe.Pointer(&buffer[0]), size(buffer), &n, &e)
		if status == C.NEAP_BUFFER_TOO_SMALL {
			continue
		}
		if err := check(status, &e); err != nil {
			return "", err
		}
		return string(buffer[:n]), nil
	}
}

// splitNames splits names that are each followed by a NUL.
func splitNames(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}
