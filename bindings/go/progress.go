package neap

// #include "callback.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime/cgo"
)

// A ProgressFunc is told how far a long call has come, in bytes: at the start, about once a MiB, and
// at the end. It may be nil. It runs on the caller's goroutine and under no lock, so unlike other
// callbacks it may write.
//
// The call looks at its context after each report. If that is done and the work is not, the call
// returns an error that is both [ErrCancelled] and the context's error. A panic stops the call
// likewise, and comes back as a [PanicError] even if the work is done.
type ProgressFunc func(done, total int64)

// A watch follows one long call.
type watch struct {
	ctx      context.Context
	progress ProgressFunc
	panicked error
}

// watched makes a long call, which must give its context to neapgoProgress.
func watched(ctx context.Context, progress ProgressFunc, call func(context C.uintptr_t, e **C.neap_error) C.neap_status) error {
	if err := ctx.Err(); err != nil {
		return cancelled(err)
	}
	w := &watch{ctx: ctx, progress: progress}
	handle := cgo.NewHandle(w)
	defer handle.Delete()
	var e *C.neap_error
	err := check(call(C.uintptr_t(handle), &e), &e)
	switch {
	case w.panicked != nil:
		return errors.Join(err, w.panicked)
	case errors.Is(err, ErrCancelled):
		return cancelled(ctx.Err())
	}
	return err
}

func cancelled(cause error) error { return fmt.Errorf("%w: %w", ErrCancelled, cause) }

//export neapgoProgress
func neapgoProgress(context C.uintptr_t, done, total C.uint64_t) (stop C.int32_t) {
	w := cgo.Handle(context).Value().(*watch)
	if w.progress != nil {
		w.panicked = contained(func() error {
			w.progress(int64(done), int64(total))
			return nil
		})
	}
	if w.panicked != nil || w.ctx.Err() != nil {
		return 1
	}
	return 0
}
