package neap

/*
#include <neap.h>

#cgo noescape neap_get_many
#cgo nocallback neap_get_many
*/
import "C"

import (
	"bytes"
	"runtime"
	"sync"
	"unsafe"
)

// GetMany returns the values of keys at one moment, with nil for each that is not there. It is
// faster than a call for each.
func (v *View) GetMany(keys ...[]byte) ([][]byte, error) {
	l, ok := v.enter()
	if !ok {
		return nil, ErrClosed
	}
	defer v.leave(l)
	return readMany(keys, func(keys []C.neap_bytes, buffer []byte, lens []C.size_t) (C.neap_status, C.size_t, *C.neap_error) {
		var done C.size_t
		var e *C.neap_error
		status := C.neap_get_many(v.ptr, unsafe.SliceData(keys), size(keys),
			unsafe.Pointer(&first(buffer).byte), size(buffer), unsafe.SliceData(lens), &done, &e)
		return status, done, e
	})
}

// pinKeys describes keys to C. One copy of them all is cheaper than a pin for each.
func pinKeys(pinner *runtime.Pinner, keys [][]byte) []C.neap_bytes {
	packed := bytes.Join(keys, nil)
	pinner.Pin(first(packed))
	described := make([]C.neap_bytes, len(keys))
	for i, key := range keys {
		if len(key) > 0 {
			described[i] = C.neap_bytes{data: unsafe.Pointer(&take(&packed, size(key))[0]), len: size(key)}
		}
	}
	return described
}

const maxScratchLen = 4 << 20

// scratches holds buffers for values whose length together is not known.
var scratches = sync.Pool{New: func() any {
	buffer := make([]byte, 32<<10)
	return &buffer
}}

// A manyCall answers as neap_get_many does.
type manyCall func(keys []C.neap_bytes, buffer []byte, lens []C.size_t) (status C.neap_status, done C.size_t, e *C.neap_error)

func readMany(keys [][]byte, call manyCall) ([][]byte, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	cKeys, lens := pinKeys(&pinner, keys), make([]C.size_t, len(keys))
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)

	for buffer := *scratch; ; {
		status, done, e := call(cKeys, buffer, lens)
		if status == C.NEAP_BUFFER_TOO_SMALL {
			// Going on from there would read the rest at a later moment, so it starts again.
			buffer = make([]byte, max(2*size(buffer), totalLen(lens[:done+1])))
			if len(buffer) <= maxScratchLen {
				*scratch = buffer
			}
			continue
		}
		if err := check(status, &e); err != nil {
			return nil, err
		}
		packed, values := bytes.Clone(buffer[:totalLen(lens)]), make([][]byte, len(keys))
		for i, n := range lens {
			if n != absent {
				values[i] = take(&packed, n)
			}
		}
		return values, nil
	}
}

func totalLen(lens []C.size_t) (total C.size_t) {
	for _, n := range lens {
		if n != absent {
			total += n
		}
	}
	return total
}
