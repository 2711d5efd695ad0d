package neap

/*
#include <neap.h>

#cgo noescape neap_shipper_read
#cgo nocallback neap_shipper_read
*/
import "C"

import (
	"context"
	"iter"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Shipper makes the shipments that one backup needs, for as long as its database stays the
// primary; after that, reading returns [ErrSuperseded]. The log that it still needs is kept, up to
// [Options.FeedRetention]; past that, reading returns [ErrFellBehind].
type Shipper struct {
	handle[*C.neap_shipper]
	db       *DB // which must not be collected, and so closed, under it
	position atomic.Uint64
}

// Ship opens a shipper for the backup whose [DB.Position] is given. Open a new one, from a new
// position, whenever a shipment may have been lost. The error is:
//
//   - [ErrFellBehind] if the backup must start again from a copy that [DB.Backup] makes;
//   - [ErrInvalid] if the position is damaged, or is of another database;
//   - [ErrDiverged] if the backup has other commits in this same epoch;
//   - [ErrSuperseded] if db is not the primary, or if the backup has seen a later epoch, which
//     demotes db.
func (db *DB) Ship(position []byte) (*Shipper, error) {
	var ptr *C.neap_shipper
	var e *C.neap_error
	if err := check(C.neap_shipper_open(db.ptr, unsafe.Pointer(&first(position).byte), size(position), &ptr, &e), &e); err != nil {
		return nil, err
	}
	s := &Shipper{db: db}
	s.position.Store(uint64(C.neap_shipper_position(ptr)))
	s.own(ptr, func(ptr *C.neap_shipper) { C.neap_shipper_free(ptr) })
	return s, nil
}

// Close releases the shipper, and ends a wait for it.
func (s *Shipper) Close() error { return s.close() }

// All yields each shipment as it comes, in one buffer that the next turn of the loop overwrites.
// The last thing that it yields is an error, such as that of ctx.
func (s *Shipper) All(ctx context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var shipment []byte
		for {
			var err error
			if shipment, err = s.AppendNext(ctx, shipment[:0]); !yield(shipment, err) || err != nil {
				return
			}
		}
	}
}

// AppendNext appends the next shipment to dst, for [DB.Apply]: about 1 MiB of commits at most, or
// one that is longer, or only the news that more are confirmed. It does not allocate if dst has
// room.
//
// The first is ready at once, and it waits for a later one. It returns the error of ctx within
// about 50 ms of its being done. With any error, it returns dst as it was.
func (s *Shipper) AppendNext(ctx context.Context, dst []byte) ([]byte, error) {
	for ctx.Err() == nil {
		if out, ok, err := s.appendNext(dst, waitSlice(ctx)); ok || err != nil {
			return out, err
		}
	}
	return dst, ctx.Err()
}

// TryAppendNext appends the next shipment to dst if one is ready.
func (s *Shipper) TryAppendNext(dst []byte) (out []byte, ok bool, err error) {
	return s.appendNext(dst, 0)
}

func (s *Shipper) appendNext(dst []byte, wait time.Duration) (out []byte, ok bool, err error) {
	if err := s.enter(); err != nil {
		return dst, false, err
	}
	defer s.leave()
	var data unsafe.Pointer
	var n C.size_t
	var e *C.neap_error
	switch status := C.neap_shipper_read(s.ptr, C.uint64_t(wholeMillis(wait)), &data, &n, &e); status {
	case C.NEAP_OK:
		s.position.Store(uint64(C.neap_shipper_position(s.ptr)))
		return append(dst, lent(data, n)...), true, nil
	case C.NEAP_TIMEOUT:
		return dst, false, nil
	default:
		return dst, false, failed(status, e)
	}
}

// Position returns the last commit that has been shipped. Any goroutine may ask at any time.
func (s *Shipper) Position() uint64 { return s.position.Load() }
