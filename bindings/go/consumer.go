package neap

// #include <neap.h>
import "C"

import (
	"runtime"
	"slices"
	"unsafe"
)

// Consumer opens a feed of the changes that the consumer called name has not acknowledged. A new
// consumer starts at the last commit. The log is kept for it across restarts, until it is removed.
func (db *DB) Consumer(name string) (*Feed, error) {
	cName, err := cString(name)
	if err != nil {
		return nil, err
	}
	var ptr *C.neap_feed
	var e *C.neap_error
	if err := check(C.neap_consumer_open(db.ptr, cName, &ptr, &e), &e); err != nil {
		return nil, err
	}
	return db.newFeed(ptr), nil
}

// Acknowledge records, durably, that the consumer of a feed from [DB.Consumer] is done with every
// commit up to sequence. It returns [ErrNotFound] if the consumer has been removed.
//
// A number past the feed's position makes it skip ahead: after [ErrFellBehind], catch up from a
// snapshot and acknowledge that one's number.
func (f *Feed) Acknowledge(sequence uint64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.enter(); err != nil {
		return err
	}
	defer f.leave()
	var e *C.neap_error
	if err := check(C.neap_feed_acknowledge(f.ptr, C.uint64_t(sequence), &e), &e); err != nil {
		return err
	}
	f.queue = slices.DeleteFunc(f.queue, func(entry FeedEntry) bool { return entry.Sequence <= sequence })
	f.position = max(f.position, sequence)
	f.follow()
	return nil
}

// Consumers returns the last commit that each consumer has acknowledged, by its name.
func (db *DB) Consumers() (map[string]uint64, error) {
	defer runtime.KeepAlive(db)
	return readPositions(func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, positions []C.uint64_t, count *C.size_t, e **C.neap_error) C.neap_status {
		return C.neap_consumer_list(db.ptr, buffer, capacity, n, &positions[0], size(positions), count, e)
	})
}

// readPositions makes a call that lists names, each with a number.
func readPositions(list func(unsafe.Pointer, C.size_t, *C.size_t, []C.uint64_t, *C.size_t, **C.neap_error) C.neap_status) (map[string]uint64, error) {
	var positions []C.uint64_t
	var count C.size_t
	text, err := readText(func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, e **C.neap_error) C.neap_status {
		positions = make([]C.uint64_t, count+16)
		return list(buffer, capacity, n, positions, &count, e)
	})
	if err != nil {
		return nil, err
	}
	consumers := make(map[string]uint64, count)
	for i, name := range splitNames(text) {
		consumers[name] = uint64(positions[i])
	}
	return consumers, nil
}

// RemoveConsumer forgets the consumer called name, or returns [ErrNotFound].
func (db *DB) RemoveConsumer(name string) error {
	defer runtime.KeepAlive(db)
	return withName("consumer", name, func(cName *C.char, e **C.neap_error) C.neap_status {
		return C.neap_consumer_remove(db.ptr, cName, e)
	})
}
