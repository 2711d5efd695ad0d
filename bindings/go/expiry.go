package neap

/*
#include <neap.h>

#cgo noescape neap_get_expiry
#cgo nocallback neap_get_expiry
*/
import "C"

import (
	"fmt"
	"math"
	"runtime"
	"time"
	"unsafe"
)

// An Expiry says when a key expires. From then on the key is absent, and no older value shows
// through. The zero value says nothing, so that a put gets the TTL of its space. Expiries can be
// compared with ==.
type Expiry struct {
	kind uint32
	ms   uint64
}

// Never is the expiry of a key that stays, whatever the TTL of its space.
func Never() Expiry { return Expiry{kind: C.NEAP_EXPIRY_NEVER} }

// After is the expiry that comes d after the commit, rounded up to a millisecond.
func After(d time.Duration) Expiry { return Expiry{C.NEAP_EXPIRY_AFTER, wholeMillis(d)} }

// At is the expiry that comes at t, rounded down to a millisecond.
func At(t time.Time) Expiry { return Expiry{C.NEAP_EXPIRY_AT, uint64(max(t.UnixMilli(), 0))} }

func wholeMillis(d time.Duration) uint64 {
	if d <= 0 {
		return 0
	}
	return uint64((d-1)/time.Millisecond) + 1
}

// Time returns the time of an expiry that is [At] one. A stored key's is that or [Never].
func (x Expiry) Time() (t time.Time, ok bool) {
	if x.kind != C.NEAP_EXPIRY_AT {
		return time.Time{}, false
	}
	return time.UnixMilli(int64(min(x.ms, math.MaxInt64))), true
}

// Duration returns the duration of an expiry that is [After] one.
func (x Expiry) Duration() (d time.Duration, ok bool) {
	if x.kind != C.NEAP_EXPIRY_AFTER {
		return 0, false
	}
	return time.Duration(min(x.ms, uint64(math.MaxInt64/time.Millisecond))) * time.Millisecond, true
}

func (x Expiry) String() string {
	if t, ok := x.Time(); ok {
		return "at " + t.UTC().Format(time.RFC3339Nano)
	}
	if d, ok := x.Duration(); ok {
		return fmt.Sprint("after ", d)
	}
	return enumName(x.kind, "unset", "never")
}

func (x Expiry) c() C.neap_expiry {
	return C.neap_expiry{kind: C.uint32_t(x.kind), ms: C.uint64_t(x.ms)}
}

func expiryOf(x C.neap_expiry) Expiry { return Expiry{uint32(x.kind), uint64(x.ms)} }

// Expiry returns the expiry of key, or [ErrNotFound].
func (v *View) Expiry(key []byte) (Expiry, error) {
	l, ok := v.enter()
	if !ok {
		return Expiry{}, ErrClosed
	}
	defer v.leave(l)
	var expiry C.neap_expiry
	var e *C.neap_error
	err := check(C.neap_get_expiry(v.ptr, unsafe.Pointer(&first(key).byte), size(key), &expiry, &e), &e)
	return expiryOf(expiry), err
}

// Expiries returns the expiry of each of keys, with the zero Expiry for each that is not there.
func (v *View) Expiries(keys ...[]byte) ([]Expiry, error) {
	l, ok := v.enter()
	if !ok {
		return nil, ErrClosed
	}
	defer v.leave(l)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	cKeys, cExpiries := pinKeys(&pinner, keys), make([]C.neap_expiry, len(keys))
	var e *C.neap_error
	status := C.neap_get_expiry_many(v.ptr, unsafe.SliceData(cKeys), size(keys), unsafe.SliceData(cExpiries), &e)
	if err := check(status, &e); err != nil {
		return nil, err
	}
	expiries := make([]Expiry, len(keys))
	for i, expiry := range cExpiries {
		expiries[i] = expiryOf(expiry)
	}
	return expiries, nil
}
