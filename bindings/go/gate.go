package neap

import (
	"sync/atomic"
	"unsafe"
)

const (
	stripeBits     = 4
	stripeCount    = 1 << stripeBits
	cacheLineBytes = 64
)

// A gate is a latch for many goroutines at once, striped so that they seldom share a cache line.
type gate struct {
	stripes [stripeCount]struct {
		latch
		_ [cacheLineBytes - unsafe.Sizeof(latch{})]byte
	}
	drained atomic.Int32 // the stripes that are closed and have no users
	free    func()
}

// enter returns the latch to leave by, or nil if the gate is closed.
func (g *gate) enter() *latch {
	// Each goroutine has its own stack, so the address of a local tells them apart.
	var local byte
	stack := uint64(uintptr(unsafe.Pointer(&local)) >> 11)
	if l := &g.stripes[stack*0x9e3779b97f4a7c15>>(64-stripeBits)].latch; l.share() {
		return l
	}
	return nil
}

func (g *gate) leave(l *latch) {
	if l.leave() {
		g.drain()
	}
}

func (g *gate) close() error {
	var err error
	for i := range g.stripes {
		wasOpen, last := g.stripes[i].close()
		if i == 0 && !wasOpen {
			err = ErrClosed
		}
		if last {
			g.drain()
		}
	}
	return err
}

func (g *gate) drain() {
	if g.drained.Add(1) == stripeCount {
		g.free()
	}
}
