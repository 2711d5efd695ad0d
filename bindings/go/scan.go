package neap

// #include <neap.h>
import "C"

import (
	"iter"
	"runtime"
	"sync"
)

// Scan walks r as it is when the loop begins. An error is the last thing that it yields.
//
// The bytes of an entry are valid until the loop goes on from it, whether to another entry or to
// its end. After that this scan or any other may overwrite them; to keep them, use [Entry.Clone].
// The entry at which the loop is left, as by break or return, is the caller's to keep.
func (v *View) Scan(r Range) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		ptr, err := v.openIterator(r)
		if err != nil {
			yield(Entry{}, err)
			return
		}
		// It cannot be forgotten or shared, so it does without the cost of a handle's guards.
		defer freeIterator(ptr)
		it := Iterator{db: v.db}
		it.ptr = ptr
		room := scanRooms.Get().(*scanRoom)
		it.buffer, it.lens = room.buffer, room.lens[:]
		unused := it.yieldAll(room, yield)
		// Not deferred: a loop that is left by a panic keeps its entry too.
		if room.buffer = unused; cap(it.buffer) <= aheadBufferSize {
			scanRooms.Put(room)
		}
	}
}

// A scanRoom is the memory that a scan reads ahead into, and then leaves to another.
type scanRoom struct {
	buffer []byte
	lens   [maxStride]C.neap_entry_lens
	read   int // entries, since the last pause
}

// pace lets other goroutines run every few milliseconds. One that has run for ten, and is found in
// C, loses its processor and sets the runtime's monitor polling. With every core busy, that would
// cost scans a tenth of their speed.
func (r *scanRoom) pace(entries int) {
	const entriesPerPause = 1 << 14
	if r.read += entries; r.read >= entriesPerPause {
		r.read = 0
		runtime.Gosched()
	}
}

var scanRooms = sync.Pool{New: func() any { return &scanRoom{buffer: make([]byte, aheadBufferSize)} }}

// yieldAll returns the part of the buffer that may be used again: all of it, or if the loop is
// left, what follows the entry that it was left at.
func (it *Iterator) yieldAll(room *scanRoom, yield func(Entry, error) bool) (unused []byte) {
	for it.readAhead() {
		ahead, data := it.ahead, it.aheadData
		room.pace(1 + len(ahead))
		if !yield(it.entry, nil) {
			return data
		}
		for i := 0; i < len(ahead) && !it.db.closed.Load(); i++ {
			if !yield(takeEntry(&data, ahead[i]), nil) {
				return data
			}
		}
	}
	if it.err != nil {
		yield(Entry{}, it.err)
	}
	return it.buffer
}
