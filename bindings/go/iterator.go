package neap

/*
#include "unchecked.h"

#cgo noescape neap_iter_open
#cgo nocallback neap_iter_open
#cgo noescape neap_iter_open_prefix
#cgo nocallback neap_iter_open_prefix
#cgo noescape neap_iter_next
#cgo nocallback neap_iter_next
#cgo noescape unchecked_next_many
#cgo nocallback unchecked_next_many
#cgo noescape neap_iter_prev
#cgo nocallback neap_iter_prev
#cgo noescape neap_iter_seek
#cgo nocallback neap_iter_seek
#cgo noescape neap_iter_seek_back
#cgo nocallback neap_iter_seek_back
*/
import "C"

import (
	"bytes"
	"unsafe"
)

// A Range says which entries to walk, and how. The zero value is all of them, from the least key.
type Range struct {
	// Lower and Upper select the keys with Lower <= key < Upper. An empty Upper reaches to the end.
	Lower, Upper []byte
	// Prefix selects the keys that start with it, in place of Lower and Upper.
	Prefix []byte
	// Reverse goes from the greatest key down.
	Reverse bool
	// KeysOnly gives every value as empty, and reads none.
	KeysOnly bool
}

func (r Range) flags() (flags C.uint32_t) {
	if r.Reverse {
		flags |= C.NEAP_ITER_REVERSE
	}
	if r.KeysOnly {
		flags |= C.NEAP_ITER_KEYS_ONLY
	}
	return flags
}

// An Entry is a key and its value.
type Entry struct{ Key, Value []byte }

// Clone returns a copy that shares no bytes with e.
func (e Entry) Clone() Entry { return Entry{bytes.Clone(e.Key), bytes.Clone(e.Value)} }

// An Iterator steps either way and seeks within a range, as it was when the iterator was made. For
// a plain loop, [View.Scan] is simpler.
//
// Each move reports whether it landed on an entry; if not, see [Iterator.Err]. A new iterator
// stands outside the range: Next goes to the first entry, and Prev to the last. One that has run
// off an end comes back in at that end.
type Iterator struct {
	handle[*C.neap_iter]
	db    *DB
	entry Entry
	err   error

	// Next reads ahead, a little at first and more each time, so a short walk pays for little.
	buffer    []byte
	lens      []C.neap_entry_lens
	stride    int                 // how many entries the last read asked for
	ahead     []C.neap_entry_lens // those that C has stepped over and Next has yet to give
	aheadData []byte
}

const (
	firstStride  = 2
	maxStride    = 512
	minAheadSize = 1 << 10
	maxAheadSize = 8 << 10 // More would be read in vain when a loop stops early.

	// The slack is for entries that are larger than the last, and for those that a scan gives away.
	aheadBufferSize = 2 * maxAheadSize
)

// Iterator makes an iterator over r. Until that is closed, the memory and files of its moment are
// not given back.
func (v *View) Iterator(r Range) (*Iterator, error) {
	ptr, err := v.openIterator(r)
	if err != nil {
		return nil, err
	}
	it := &Iterator{db: v.db}
	it.own(ptr, freeIterator)
	return it, nil
}

func freeIterator(ptr *C.neap_iter) { C.neap_iter_free(ptr) }

func (v *View) openIterator(r Range) (*C.neap_iter, error) {
	l, ok := v.enter()
	if !ok {
		return nil, ErrClosed
	}
	defer v.leave(l)
	var ptr *C.neap_iter
	var e *C.neap_error
	var status C.neap_status
	switch {
	case len(r.Prefix) == 0:
		status = C.neap_iter_open(v.ptr, unsafe.Pointer(&first(r.Lower).byte), size(r.Lower),
			unsafe.Pointer(&first(r.Upper).byte), size(r.Upper), r.flags(), &ptr, &e)
	case len(r.Lower) == 0 && len(r.Upper) == 0:
		status = C.neap_iter_open_prefix(v.ptr, unsafe.Pointer(&first(r.Prefix).byte), size(r.Prefix), r.flags(), &ptr, &e)
	default:
		return nil, errorf(ErrInvalid, "a Range has either a Prefix or bounds")
	}
	return ptr, check(status, &e)
}

// Key returns the key that the last move landed on, or nil. The next move reuses its bytes.
func (it *Iterator) Key() []byte { return it.entry.Key }

// Value returns the value that the last move landed on, or nil. The next move reuses its bytes.
func (it *Iterator) Value() []byte { return it.entry.Value }

// Err returns why the last move failed, or nil if it landed or merely ran off an end. After
// [ErrCorrupt] for a damaged value, the iterator can go on past it.
func (it *Iterator) Err() error { return it.err }

// Close releases the iterator.
func (it *Iterator) Close() error { return it.close() }

// Next steps to the next entry, which in a reversed iterator has a lesser key.
func (it *Iterator) Next() bool {
	if it.latch.closed() || it.db.closed.Load() {
		return it.stop(ErrClosed)
	}
	if len(it.ahead) == 0 {
		return it.move(stepOn, nil)
	}
	return it.advance()
}

// Prev steps to the entry before.
func (it *Iterator) Prev() bool {
	// C's iterator must first come back over what was read ahead. As strides double, that is about
	// as many steps as Next has taken since the last turn, at most.
	for range len(it.ahead) {
		if !it.move(stepBack, nil) {
			return false
		}
	}
	return it.move(stepBack, nil)
}

// SeekGE goes to the least key in the range that is at or after key, even in a reversed iterator.
func (it *Iterator) SeekGE(key []byte) bool { return it.move(seekGE, key) }

// SeekLE goes to the greatest key in the range that is at or before key.
func (it *Iterator) SeekLE(key []byte) bool { return it.move(seekLE, key) }

type motion int

const (
	stepOn motion = iota
	stepBack
	seekGE
	seekLE
)

func (it *Iterator) move(how motion, target []byte) bool {
	if err := it.enter(); err != nil {
		return it.stop(err)
	}
	defer it.leave()
	if how == stepOn {
		return it.readAhead()
	}
	return it.moveOne(how, target)
}

// readAhead and moveOne are for a caller that has the iterator to itself.
func (it *Iterator) readAhead() bool {
	if it.db.closed.Load() {
		return it.stop(ErrClosed)
	}
	switch status, e := it.fill(); status {
	case C.NEAP_OK:
		return it.advance()
	case C.NEAP_BUFFER_TOO_SMALL:
		return it.moveOne(stepOn, nil)
	case C.NEAP_DONE:
		return it.stop(nil)
	default:
		return it.stop(failed(status, e))
	}
}

func (it *Iterator) moveOne(how motion, target []byte) bool {
	var key, value unsafe.Pointer
	var keyLen, valueLen C.size_t
	var e *C.neap_error
	var status C.neap_status
	switch how {
	case stepOn:
		status = C.neap_iter_next(it.ptr, &key, &keyLen, &value, &valueLen, &e)
	case stepBack:
		status = C.neap_iter_prev(it.ptr, &key, &keyLen, &value, &valueLen, &e)
	case seekGE:
		status = C.neap_iter_seek(it.ptr, unsafe.Pointer(&first(target).byte), size(target),
			&key, &keyLen, &value, &valueLen, &e)
	case seekLE:
		status = C.neap_iter_seek_back(it.ptr, unsafe.Pointer(&first(target).byte), size(target),
			&key, &keyLen, &value, &valueLen, &e)
	}
	if how != stepOn && status != C.NEAP_INVALID_ARGUMENT { // A refused seek moves nothing.
		it.stride, it.ahead = 0, nil
	}
	if status == C.NEAP_DONE {
		return it.stop(nil)
	}
	if err := check(status, &e); err != nil {
		return it.stop(err)
	}
	it.buffer = append(append(it.room(keyLen+valueLen), lent(key, keyLen)...), lent(value, valueLen)...)
	it.ahead, it.aheadData = append(it.lens[:0], C.neap_entry_lens{key_len: keyLen, value_len: valueLen}), it.buffer
	return it.advance()
}

// fill reads ahead, with room for entries that are the size of the last. It leaves large ones to be
// read one by one, with NEAP_BUFFER_TOO_SMALL: an entry that does not fit is checksummed twice.
func (it *Iterator) fill() (C.neap_status, *C.neap_error) {
	lastSize := size(it.entry.Key) + size(it.entry.Value)
	if lastSize > maxAheadSize/4 {
		return C.NEAP_BUFFER_TOO_SMALL, nil
	}
	it.stride = min(max(2*it.stride, firstStride), maxStride, int(maxAheadSize/max(lastSize, 1)))
	if len(it.lens) < it.stride {
		it.lens = make([]C.neap_entry_lens, it.stride)
	}
	buffer := it.room(C.size_t(it.stride) * lastSize)
	buffer = buffer[:cap(buffer)]
	got := C.unchecked_next_many(address(unsafe.Pointer(it.ptr)), plain(buffer), size(buffer), &it.lens[0], C.size_t(it.stride))
	if got.status == C.NEAP_OK {
		it.ahead, it.aheadData = it.lens[:got.count], buffer
	}
	return got.status, got.error
}

// room returns the buffer, empty and with room for n bytes or more. Only the first one is small.
func (it *Iterator) room(n C.size_t) []byte {
	switch n = max(n, minAheadSize); {
	case it.buffer == nil:
		it.buffer = make([]byte, 0, n)
	case C.size_t(cap(it.buffer)) < n:
		it.buffer = make([]byte, 0, max(n, aheadBufferSize))
	}
	return it.buffer[:0]
}

func (it *Iterator) advance() bool {
	it.entry, it.err = takeEntry(&it.aheadData, it.ahead[0]), nil
	it.ahead = it.ahead[1:]
	return true
}

func takeEntry(packed *[]byte, lens C.neap_entry_lens) Entry {
	return Entry{take(packed, lens.key_len), take(packed, lens.value_len)}
}

func (it *Iterator) stop(err error) bool {
	it.entry, it.err = Entry{}, err
	return false
}
