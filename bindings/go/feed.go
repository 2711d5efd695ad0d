package neap

/*
#include <neap.h>

#cgo noescape neap_feed_read
#cgo nocallback neap_feed_read
*/
import "C"

import (
	"bytes"
	"context"
	"iter"
	"sync"
	"time"
	"unsafe"
)

// A Feed reads the changes that follow a position, in commit order. It never shows one that a power
// cut could take back. The log that it still needs is kept, up to [Options.FeedRetention]; past
// that, reading returns [ErrFellBehind].
type Feed struct {
	handle[*C.neap_feed]
	db *DB

	mu       sync.Mutex // makes calls take turns, so that one goroutine may read and another acknowledge
	position uint64     // of what has been given
	readTo   uint64     // C's position, which is past the queue
	queue    []FeedEntry
	buffer   []byte
	entries  []C.neap_feed_entry
}

// A FeedEntry is one change from a feed. Its bytes are the caller's.
type FeedEntry struct {
	Change
	// Sequence is the number of its commit. Numbers rise, but the engine's own commits leave gaps.
	Sequence uint64
	// EndsCommit marks the last entry of a commit.
	EndsCommit bool
}

const (
	feedStride     = 256
	feedBufferSize = 64 << 10

	// Only closing the database ends a wait in C, so a long one is made of slices of this length.
	feedWaitSlice = 50 * time.Millisecond
)

// waitSlice is how long the next call to C may wait.
func waitSlice(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(feedWaitSlice, time.Until(deadline))
	}
	return feedWaitSlice
}

// Feed opens a feed of the commits after sequence, such as a snapshot's. It keeps the log only while
// it is open, so earlier commits are there only as far as the log still holds them.
func (db *DB) Feed(sequence uint64) (*Feed, error) {
	var ptr *C.neap_feed
	var e *C.neap_error
	if err := check(C.neap_feed_open(db.ptr, C.uint64_t(sequence), &ptr, &e), &e); err != nil {
		return nil, err
	}
	return db.newFeed(ptr), nil
}

func (db *DB) newFeed(ptr *C.neap_feed) *Feed {
	f := &Feed{db: db, buffer: make([]byte, feedBufferSize), entries: make([]C.neap_feed_entry, feedStride)}
	f.own(ptr, func(ptr *C.neap_feed) { C.neap_feed_free(ptr) })
	f.follow()
	return f
}

// Close releases the feed, and ends a wait for it. A consumer stays where it last acknowledged.
func (f *Feed) Close() error { return f.close() }

// All yields each change as it comes. The last thing that it yields is an error, such as that of
// ctx. After a break, the feed goes on from the next change.
func (f *Feed) All(ctx context.Context) iter.Seq2[FeedEntry, error] {
	return func(yield func(FeedEntry, error) bool) {
		for {
			if entry, err := f.Next(ctx); !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// Next returns the next change, and waits for one if need be. It returns the error of ctx within
// about 50 ms of its being done. Buffered commits that it would wait for are synced at once.
func (f *Feed) Next(ctx context.Context) (FeedEntry, error) {
	for ctx.Err() == nil {
		if entry, ok, err := f.next(waitSlice(ctx)); ok || err != nil {
			return entry, err
		}
	}
	return FeedEntry{}, ctx.Err()
}

// TryNext returns the next change if one is ready.
func (f *Feed) TryNext() (entry FeedEntry, ok bool, err error) { return f.next(0) }

func (f *Feed) next(wait time.Duration) (entry FeedEntry, ok bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db.closed.Load() {
		return entry, false, ErrClosed
	}
	if err := f.enter(); err != nil {
		return entry, false, err
	}
	defer f.leave()
	if len(f.queue) == 0 {
		err = f.fill(wait)
		f.follow()
		if len(f.queue) == 0 {
			return entry, false, err
		}
	}
	entry = f.queue[0]
	f.queue = f.queue[1:]
	if len(f.queue) == 0 {
		f.queue, f.position = nil, f.readTo
	} else if entry.EndsCommit {
		f.position = entry.Sequence
	}
	return entry, true, nil
}

// follow takes note of where C's feed has got to.
func (f *Feed) follow() {
	f.readTo = uint64(C.neap_feed_position(f.ptr))
	if len(f.queue) == 0 {
		f.position = f.readTo
	}
}

// fill queues the changes that come within wait, if any do.
func (f *Feed) fill(wait time.Duration) error {
	for buffer := f.buffer; ; {
		var count C.size_t
		var e *C.neap_error
		switch status := C.neap_feed_read(f.ptr, C.uint64_t(wholeMillis(wait)),
			unsafe.Pointer(&first(buffer).byte), size(buffer), &f.entries[0], size(f.entries), &count, &e); status {
		case C.NEAP_OK:
			f.queue = unpackFeed(f.entries[:count], buffer)
			return nil
		case C.NEAP_BUFFER_TOO_SMALL:
			buffer = make([]byte, packedLen(f.entries[:1]))
		case C.NEAP_TIMEOUT:
			return nil
		default:
			return failed(status, e)
		}
	}
}

func packedLen(entries []C.neap_feed_entry) (n C.size_t) {
	for _, entry := range entries {
		n += entry.space_len + entry.change.key_len + entry.change.value_len
	}
	return n
}

func unpackFeed(entries []C.neap_feed_entry, buffer []byte) []FeedEntry {
	packed := buffer[:packedLen(entries)]
	if len(buffer) == feedBufferSize { // A larger one was made for these alone.
		packed = bytes.Clone(packed)
	}
	unpacked := make([]FeedEntry, len(entries))
	var space string
	for i, entry := range entries {
		c := entry.change
		unpacked[i] = FeedEntry{
			Change: changeOf(c.kind, c.mode, c.expiry, &space,
				take(&packed, entry.space_len), take(&packed, c.key_len), take(&packed, c.value_len)),
			Sequence:   uint64(entry.sequence),
			EndsCommit: entry.flags&C.NEAP_FEED_ENDS_COMMIT != 0,
		}
	}
	return unpacked
}

// Position returns the number of the last commit that the feed has given to its end.
func (f *Feed) Position() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.position
}
