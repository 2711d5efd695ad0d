package neap

/*
#include <neap.h>

#cgo noescape neap_put
#cgo nocallback neap_put
#cgo noescape neap_put_expiring
#cgo nocallback neap_put_expiring
#cgo noescape neap_delete
#cgo nocallback neap_delete
#cgo noescape neap_compare_and_swap
#cgo nocallback neap_compare_and_swap
*/
import "C"

import (
	"runtime"
	"unsafe"
)

// Put sets key to value. The key expires if the space has a TTL. Put does not allocate.
func (s *Space) Put(key, value []byte) error {
	defer runtime.KeepAlive(s)
	var e *C.neap_error
	return check(C.neap_put(s.ptr, unsafe.Pointer(&first(key).byte), size(key),
		unsafe.Pointer(&first(value).byte), size(value), &e), &e)
}

// PutExpiring sets key to value until expiry. A time that has passed leaves the key absent.
func (s *Space) PutExpiring(key, value []byte, expiry Expiry) error {
	defer runtime.KeepAlive(s)
	var e *C.neap_error
	return check(C.neap_put_expiring(s.ptr, unsafe.Pointer(&first(key).byte), size(key),
		unsafe.Pointer(&first(value).byte), size(value), expiry.c(), &e), &e)
}

// Delete removes key. It is no error if the key is not there.
func (s *Space) Delete(key []byte) error {
	defer runtime.KeepAlive(s)
	var e *C.neap_error
	return check(C.neap_delete(s.ptr, unsafe.Pointer(&first(key).byte), size(key), &e), &e)
}

// DeleteRange removes the keys with lower <= key < upper, in a time that does not depend on their
// number. It refuses an empty upper, so that a nil slice cannot wipe a space.
func (s *Space) DeleteRange(lower, upper []byte) error {
	if len(upper) == 0 {
		return errNoUpper
	}
	return s.deleteRange(lower, upper, 0)
}

var errNoUpper = errorf(ErrInvalid, "DeleteRange needs an upper bound; DeleteFrom reaches to the end")

// DeleteFrom removes lower and every key after it.
func (s *Space) DeleteFrom(lower []byte) error {
	return s.deleteRange(lower, nil, C.NEAP_DELETE_TO_END)
}

func (s *Space) deleteRange(lower, upper []byte, flags C.uint32_t) error {
	defer runtime.KeepAlive(s)
	var e *C.neap_error
	return check(C.neap_delete_range(s.ptr, unsafe.Pointer(&first(lower).byte), size(lower),
		unsafe.Pointer(&first(upper).byte), size(upper), flags, &e), &e)
}

// Clear removes every key, in a time that does not depend on their number.
func (s *Space) Clear() error {
	defer runtime.KeepAlive(s)
	var e *C.neap_error
	return check(C.neap_space_clear(s.ptr, &e), &e)
}

// CompareAndSwap sets key to value if it holds old, atomically.
func (s *Space) CompareAndSwap(key, old, value []byte) (swapped bool, err error) {
	return s.swap(key, old, size(old), value, size(value))
}

// CompareAndDelete removes key if it holds old, atomically.
func (s *Space) CompareAndDelete(key, old []byte) (deleted bool, err error) {
	return s.swap(key, old, size(old), nil, absent)
}

// PutIfAbsent sets key to value if it is not there, atomically.
func (s *Space) PutIfAbsent(key, value []byte) (stored bool, err error) {
	return s.swap(key, nil, absent, value, size(value))
}

func (s *Space) swap(key, old []byte, oldLen C.size_t, value []byte, valueLen C.size_t) (bool, error) {
	defer runtime.KeepAlive(s)
	var e *C.neap_error
	status := C.neap_compare_and_swap(s.ptr, unsafe.Pointer(&first(key).byte), size(key),
		unsafe.Pointer(&first(old).byte), oldLen, unsafe.Pointer(&first(value).byte), valueLen, &e)
	return succeeded(check(status, &e), ErrConflict)
}
