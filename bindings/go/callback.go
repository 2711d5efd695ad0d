package neap

// #cgo CFLAGS: -std=c23
// #include "callback.h"
import "C"

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/cgo"
	"runtime/debug"
	"weak"
)

// A PanicError is a panic in a [MergeFunc], a [FilterFunc] or a [ProgressFunc], stopped before it
// reached the engine.
type PanicError struct {
	Value any    // what was given to panic
	Stack []byte // where that was
}

func (p *PanicError) Error() string { return fmt.Sprint("panic: ", p.Value) }

// contained runs fn, and turns a panic into an error.
func contained(fn func() error) (err error) {
	returned := false
	defer func() {
		if !returned {
			err = &PanicError{recover(), debug.Stack()}
		}
	}()
	err = fn()
	returned = true
	return err
}

// A callback is a merge operator or a filter that the library may run.
//
// Its function is likely to refer to its database. So the database holds it, and C only a weak
// pointer: a strong one would keep a forgotten database open for ever.
type callback struct {
	db     *DB
	space  string
	merge  MergeFunc
	filter FilterFunc
}

// register returns the context for c, which the library will give to neapgoRelease.
func (s *Space) register(c *callback) C.uintptr_t {
	c.db, c.space = s.db, s.name
	s.db.callbacks.Store(c, nil)
	return C.uintptr_t(cgo.NewHandle(weak.Make(c)))
}

// resolve returns what a context stands for, or nil if its database has been collected.
func resolve[T any](context C.uintptr_t) *T {
	return cgo.Handle(context).Value().(weak.Pointer[T]).Value()
}

//export neapgoRelease
func neapgoRelease(context C.uintptr_t) {
	if c := resolve[callback](context); c != nil {
		c.db.callbacks.Delete(c)
	}
	cgo.Handle(context).Delete()
}

var levels = map[C.neap_level]slog.Level{
	C.NEAP_LEVEL_ERROR: slog.LevelError,
	C.NEAP_LEVEL_WARN:  slog.LevelWarn,
	C.NEAP_LEVEL_INFO:  slog.LevelInfo,
	C.NEAP_LEVEL_DEBUG: slog.LevelDebug,
}

//export neapgoEvent
func neapgoEvent(context C.uintptr_t, level C.neap_level, message *C.char) {
	if db := resolve[DB](context); db != nil {
		db.log(levels[level], C.GoString(message))
	}
}

func (db *DB) log(level slog.Level, message string, args ...any) {
	if db.logger == nil {
		return
	}
	// If the logger panics, there is nowhere left to say so.
	_ = contained(func() error {
		db.logger.Log(context.Background(), level, message, args...)
		return nil
	})
}
