package neap

// #include <neap.h>
import "C"

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"time"
	"unsafe"
)

// Expired is the last document of a row whose time came.
type Expired struct {
	// ID rises by one, and is never given to another document. So it shows a second delivery.
	ID       uint64
	Document json.RawMessage
}

// OnExpiry calls handle with each document that subscriber has not acknowledged, as they expire,
// and acknowledges those for which it returns nil. So each comes at least once, across crashes too.
// It returns the first error, such as that of handle, or that of ctx within about 50 ms.
func (t *Table) OnExpiry(ctx context.Context, subscriber string, handle func(Expired) error) error {
	position, err := t.Subscribe(subscriber)
	for err == nil {
		var page []Expired
		page, err = t.Expired(position, feedStride, feedWaitSlice)
		for _, expired := range page {
			if err = ctx.Err(); err != nil {
				break
			}
			if err = handle(expired); err != nil {
				break
			}
			position = expired.ID
		}
		if len(page) > 0 {
			if ackErr := t.Acknowledge(subscriber, position); ackErr != nil {
				return errors.Join(err, ackErr)
			}
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	return err
}

// Subscribe keeps expired documents for subscriber until it acknowledges them, across restarts. It
// returns the ID after which that has yet to read; for a new one, that is before all that are kept.
func (t *Table) Subscribe(subscriber string) (uint64, error) {
	defer runtime.KeepAlive(t)
	var position C.uint64_t
	err := withName("subscriber", subscriber, func(name *C.char, e **C.neap_error) C.neap_status {
		return C.neap_table_subscribe(t.ptr, name, &position, e)
	})
	return uint64(position), err
}

// Expired returns up to limit of the documents that follow the ID after, or with 0 the oldest that
// are kept. It returns none if none comes within wait, and [ErrFellBehind] if the next are gone.
func (t *Table) Expired(after uint64, limit int, wait time.Duration) ([]Expired, error) {
	defer runtime.KeepAlive(t)
	var answer *C.neap_documents
	var e *C.neap_error
	status := C.neap_table_expired(t.ptr, C.uint64_t(after), C.size_t(max(limit, 0)), C.uint64_t(wholeMillis(wait)), &answer, &e)
	if status == C.NEAP_TIMEOUT {
		return nil, nil
	}
	if err := check(status, &e); err != nil {
		return nil, err
	}
	all := make([]Expired, answer.count)
	for i, item := range unsafe.Slice(answer.items, answer.count) {
		all[i].ID = uint64(item.id)
	}
	for i, document := range takePage(answer).Documents {
		all[i].Document = document
	}
	return all, nil
}

// Acknowledge records that subscriber is done with every document up to id, or returns
// [ErrNotFound]. This is not synced, so after a power cut the last few may come again.
func (t *Table) Acknowledge(subscriber string, id uint64) error {
	defer runtime.KeepAlive(t)
	return withName("subscriber", subscriber, func(name *C.char, e **C.neap_error) C.neap_status {
		return C.neap_table_acknowledge(t.ptr, name, C.uint64_t(id), e)
	})
}

// Unsubscribe forgets subscriber and keeps no more documents for it, or returns [ErrNotFound].
func (t *Table) Unsubscribe(subscriber string) error {
	defer runtime.KeepAlive(t)
	return withName("subscriber", subscriber, func(name *C.char, e **C.neap_error) C.neap_status {
		return C.neap_table_unsubscribe(t.ptr, name, e)
	})
}

// Subscribers returns the last ID that each subscriber has acknowledged, by its name.
func (t *Table) Subscribers() (map[string]uint64, error) {
	defer runtime.KeepAlive(t)
	return readPositions(func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, positions []C.uint64_t, count *C.size_t, e **C.neap_error) C.neap_status {
		return C.neap_table_subscribers(t.ptr, buffer, capacity, n, &positions[0], size(positions), count, e)
	})
}

// Expire removes now the rows that are due. This also happens by itself.
func (t *Table) Expire() error {
	defer runtime.KeepAlive(t)
	var e *C.neap_error
	return check(C.neap_table_expire(t.ptr, &e), &e)
}
