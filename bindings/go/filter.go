package neap

// #include "callback.h"
import "C"

import (
	"fmt"
	"log/slog"
	"runtime"
	"sync"
)

// A FilterFunc says whether a key should go. It runs on one thread at a time. The key is its own.
// Until it returns it may call value, which reads the key's value and returns a copy.
//
// After an error or a panic the key is kept. The failure goes to [Options.Logger], and the first
// one also to the next [DB.Reclaim].
type FilterFunc func(key []byte, value func() ([]byte, error)) (drop bool, err error)

// SetFilter sets or replaces the space's filter, until the database closes. Soon after, again as
// writes add up, and in [DB.Reclaim], the filter is shown all the space's keys in order. A key that
// it drops is deleted, unless it has been written again meanwhile.
//
// A nil filter removes the one that is set, and waits for it if it is running.
func (s *Space) SetFilter(filter FilterFunc) error {
	defer runtime.KeepAlive(s)
	var e *C.neap_error
	if filter == nil {
		return check(C.neap_space_remove_filter(s.ptr, &e), &e)
	}
	return check(C.neapgo_set_filter(s.ptr, s.register(&callback{filter: filter}), &e), &e)
}

//export neapgoFilter
func neapgoFilter(context C.uintptr_t, key C.neap_bytes, ptr *C.neap_candidate) C.uint32_t {
	c := resolve[callback](context)
	if c == nil {
		return C.NEAP_FILTER_KEEP
	}
	var drop bool
	err := contained(func() (err error) {
		entry := &candidate{ptr: ptr}
		defer entry.end()
		drop, err = c.filter(copyOf(key), entry.value)
		return err
	})
	if err != nil {
		failure := fmt.Errorf("neap: the filter of space %q failed: %w", c.space, err)
		c.db.filterFailure.CompareAndSwap(nil, &failure)
		c.db.log(slog.LevelError, "a filter failed", "space", c.space, "error", err)
	} else if drop {
		return C.NEAP_FILTER_DROP
	}
	return C.NEAP_FILTER_KEEP
}

// A candidate is the entry that a filter is being asked about. The filter may keep its value method
// for too long, or hand it to another goroutine.
type candidate struct {
	mu  sync.Mutex
	ptr *C.neap_candidate
}

func (c *candidate) value() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ptr == nil {
		return nil, errorf(ErrClosed, "the filter that was given this entry has returned")
	}
	var value C.neap_bytes
	var e *C.neap_error
	if err := check(C.neap_candidate_value(c.ptr, &value.data, &value.len, &e), &e); err != nil {
		return nil, err
	}
	return copyOf(value), nil
}

func (c *candidate) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ptr = nil
}
