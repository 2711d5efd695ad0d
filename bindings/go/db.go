package neap

// #include "callback.h"
import "C"

import (
	"errors"
	"log/slog"
	"runtime"
	"runtime/cgo"
	"sync"
	"sync/atomic"
	"weak"
)

// A DB is an open database.
type DB struct {
	// Only the collector frees ptr, and the library lets its close race any call. So a call needs
	// no lock here, only runtime.KeepAlive. The same goes for a Space.
	ptr    *C.neap_db
	closed atomic.Bool
	logger *slog.Logger

	callbacks     sync.Map // the *callback values that the library has not released
	filterFailure atomic.Pointer[error]
}

// Open opens the database in the directory path, and recovers it if it was not closed. A missing or
// empty directory becomes a new database; its parent must exist. The options may be nil.
//
// One opener at a time may write, and another gets [ErrLocked]. Any number may read beside it.
func Open(path string, options *Options) (*DB, error) {
	if errVersion != nil {
		return nil, errVersion
	}
	if options == nil {
		options = new(Options)
	}
	db := &DB{logger: options.Logger}
	context := cgo.NewHandle(weak.Make(db))
	ptr, err := open(path, options, context)
	if err == ErrNotFound {
		err = noDatabase(path)
	}
	if err != nil {
		runtime.KeepAlive(db) // for the events of opening
		context.Delete()
		return nil, err
	}
	db.ptr = ptr
	runtime.AddCleanup(db, func(ptr *C.neap_db) {
		// Closing waits for the disk, which would hold up the program's other cleanups.
		go func() {
			C.neap_db_free(ptr)
			context.Delete()
		}()
	}, ptr)
	return db, nil
}

func noDatabase(path string) error { return errorf(ErrNotFound, "there is no database in %q", path) }

func open(path string, options *Options, context cgo.Handle) (ptr *C.neap_db, err error) {
	cPath, pathErr := cString(path)
	cOptions, optionsErr := cString(options.text())
	if err := errors.Join(pathErr, optionsErr); err != nil {
		return nil, err
	}
	var e *C.neap_error
	config := C.neap_config_new()
	defer C.neap_config_free(config)
	if options.Resources != nil {
		err = options.Resources.addTo(config)
	}
	if err == nil && options.Logger != nil {
		err = check(C.neapgo_set_event_callback(config, C.uintptr_t(context), &e), &e)
	}
	if err == nil {
		err = check(C.neap_open_with(cPath, cOptions, config, &ptr, &e), &e)
	}
	return ptr, err
}

// Close wakes blocked calls, waits for running writes, syncs, and releases the directory. Calls on
// the database and on all that came from it then return [ErrClosed]. If syncing fails, the database
// is closed all the same.
func (db *DB) Close() error {
	var e *C.neap_error
	err := check(C.neap_close(db.ptr, &e), &e)
	if errors.Is(err, ErrInvalid) { // in a callback
		return err
	}
	if db.closed.Swap(true) && err == nil {
		return ErrClosed
	}
	return err
}

// Sync makes every write that has returned durable.
func (db *DB) Sync() error {
	defer runtime.KeepAlive(db)
	var e *C.neap_error
	return check(C.neap_sync(db.ptr, &e), &e)
}

// Checkpoint syncs, and adds every write so far to the index on disk, so that the next [Open] need
// not replay it. This also happens by itself.
func (db *DB) Checkpoint() error {
	defer runtime.KeepAlive(db)
	var e *C.neap_error
	return check(C.neap_checkpoint(db.ptr, &e), &e)
}

// Settle does now the background work that an idle database would do. After a bulk load, this
// gives the fastest reads at once.
func (db *DB) Settle() error {
	defer runtime.KeepAlive(db)
	var e *C.neap_error
	return check(C.neap_settle(db.ptr, &e), &e)
}

// Reclaim expires what is due, runs the filters, and gives back every dead byte that no reader or
// feed holds. It also happens by itself, but only where it is worth the copying.
//
// If a [FilterFunc] has failed or panicked since the last Reclaim, it returns the first such error.
func (db *DB) Reclaim() error {
	var e *C.neap_error
	err := check(C.neap_reclaim(db.ptr, &e), &e)
	if failure := db.filterFailure.Swap(nil); failure != nil {
		return errors.Join(err, *failure)
	}
	return err
}

// Usage is bytes on disk. What a write replaces counts as live until background work finds it, so
// the figures are exact only after [DB.Reclaim].
type Usage struct {
	Live     int64 // current keys and values, with their share of the index
	Dead     int64 // what reclaiming can give back
	Held     int64 // what is kept only for snapshots, iterators, transactions and feeds
	Reserved int64 // what is set aside for when the disk is full; 0 for a space
}

func usageOf(u C.neap_usage) Usage {
	return Usage{int64(u.live_bytes), int64(u.dead_bytes), int64(u.held_bytes), int64(u.reserved_bytes)}
}

// Usage returns the usage of the database's files.
func (db *DB) Usage() (Usage, error) {
	defer runtime.KeepAlive(db)
	var usage C.neap_usage
	var e *C.neap_error
	err := check(C.neap_db_usage(db.ptr, &usage, C.sizeof_neap_usage, &e), &e)
	return usageOf(usage), err
}
