package neap

// #include <neap.h>
import "C"

import (
	"errors"
	"runtime"
	"unsafe"
)

// A Space is a named, ordered map from keys to values. It reads as a [View] of the present does.
// It needs no closing.
type Space struct{ View }

// Space opens the space called name, which must not be empty, and creates it if it is missing. The
// options may be nil.
func (db *DB) Space(name string, options *SpaceOptions) (*Space, error) {
	cName, nameErr := cString(name)
	cOptions, optionsErr := cString(options.text())
	if err := errors.Join(nameErr, optionsErr); err != nil {
		return nil, err
	}
	var ptr *C.neap_space
	var e *C.neap_error
	if err := check(C.neap_space_open(db.ptr, cName, cOptions, &ptr, &e), &e); err != nil {
		return nil, named(err, "space", name)
	}
	s := &Space{View{ptr: ptr, db: db, name: C.GoString(C.neap_space_name(ptr))}}
	s.origin = s
	runtime.AddCleanup(s, freeSpace, ptr)
	return s, nil
}

func freeSpace(ptr *C.neap_space) { C.neap_space_free(ptr) }

// named says what it was that was not found.
func named(err error, what, name string) error {
	if err == ErrNotFound {
		return errorf(err, "there is no %s %q", what, name)
	}
	return err
}

// Spaces returns the names of all spaces, in order.
func (db *DB) Spaces() ([]string, error) {
	defer runtime.KeepAlive(db)
	text, err := readText(func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, e **C.neap_error) C.neap_status {
		return C.neap_space_list(db.ptr, buffer, capacity, n, e)
	})
	return splitNames(text), err
}

// DropSpace removes the space called name and its data, or returns [ErrNotFound]. Calls on the
// space then return [ErrSpaceDropped], but snapshots and iterators from before go on reading it.
func (db *DB) DropSpace(name string) error {
	defer runtime.KeepAlive(db)
	return withName("space", name, func(cName *C.char, e **C.neap_error) C.neap_status {
		return C.neap_space_drop(db.ptr, cName, e)
	})
}

// Options describes the stored options, as in "ttl=90000ms,compression=none,keep_newest=all".
func (s *Space) Options() (string, error) {
	defer runtime.KeepAlive(s)
	return readText(func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, e **C.neap_error) C.neap_status {
		return C.neap_space_options(s.ptr, buffer, capacity, n, e)
	})
}

// Usage returns the space's share of the database's files.
func (s *Space) Usage() (Usage, error) {
	defer runtime.KeepAlive(s)
	var usage C.neap_usage
	var e *C.neap_error
	err := check(C.neap_space_usage(s.ptr, &usage, C.sizeof_neap_usage, &e), &e)
	return usageOf(usage), err
}
