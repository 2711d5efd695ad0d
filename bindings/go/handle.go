package neap

import (
	"runtime"
	"sync/atomic"
)

// A latch counts the calls that are using something of C's. Closing never waits for them, so it
// cannot deadlock with a callback: whoever is last out does the freeing.
type latch struct{ state atomic.Int32 }

const (
	closedBit = 1
	oneUser   = 2
)

// share enters beside any other users, unless the latch is closed.
func (l *latch) share() bool {
	for {
		state := l.state.Load()
		if state&closedBit != 0 {
			return false
		}
		if l.state.CompareAndSwap(state, state+oneUser) {
			return true
		}
	}
}

// claim enters as the only user.
func (l *latch) claim() bool { return l.state.CompareAndSwap(0, oneUser) }

func (l *latch) leave() (last bool) { return l.state.Add(-oneUser) == closedBit }

func (l *latch) close() (wasOpen, last bool) {
	state := l.state.Or(closedBit)
	return state&closedBit == 0, state == 0
}

func (l *latch) closed() bool { return l.state.Load()&closedBit != 0 }

var (
	errInUse = errorf(ErrInvalid, "the handle is in use by another call")
	errZero  = errorf(ErrInvalid, "the handle is a zero value; use its constructor")
)

// A handle owns a C object that has one user at a time. ptr is valid between enter and leave.
type handle[P any] struct {
	ptr     P
	latch   latch
	free    func(P)
	cleanup runtime.Cleanup
}

// own takes ptr, to be freed at close, or else when the struct that holds h is collected.
func (h *handle[P]) own(ptr P, free func(P)) {
	h.ptr, h.free = ptr, free
	h.cleanup = runtime.AddCleanup(h, free, ptr)
}

func (h *handle[P]) enter() error {
	switch {
	case h.free == nil:
		return errZero
	case h.latch.claim():
		return nil
	case h.latch.closed():
		return ErrClosed
	}
	return errInUse
}

func (h *handle[P]) leave() {
	if h.latch.leave() {
		h.release()
	}
}

func (h *handle[P]) close() error {
	wasOpen, last := h.latch.close()
	if !wasOpen {
		return ErrClosed
	}
	if last && h.free != nil { // The zero value owns nothing.
		h.release()
	}
	return nil
}

func (h *handle[P]) release() {
	h.cleanup.Stop()
	h.free(h.ptr)
}
