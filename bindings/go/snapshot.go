package neap

// #include <neap.h>
import "C"

import (
	"runtime"
	"sync"
)

// A Snapshot is a database as it was at one moment, across all its spaces. Until it is closed, the
// memory and files of that moment are not given back.
type Snapshot struct {
	db       *DB
	sequence uint64
	gate     *gate
	moment   *moment
	cleanup  runtime.Cleanup

	mu    sync.Mutex // guards views and moment.views
	views map[*Space]*View
}

// A moment is what a snapshot owns in C. Its cleanup holds it, so it must not lead to the snapshot.
type moment struct {
	ptr   *C.neap_snapshot
	views []*C.neap_space
}

func (m *moment) free() {
	for _, view := range m.views {
		freeSpace(view)
	}
	C.neap_snapshot_free(m.ptr)
}

// Snapshot takes a snapshot, which is cheap.
func (db *DB) Snapshot() (*Snapshot, error) {
	var ptr *C.neap_snapshot
	var e *C.neap_error
	if err := check(C.neap_snapshot_open(db.ptr, &ptr, &e), &e); err != nil {
		return nil, err
	}
	m := &moment{ptr: ptr}
	s := &Snapshot{
		db:       db,
		sequence: uint64(C.neap_snapshot_sequence(ptr)),
		gate:     &gate{free: m.free},
		moment:   m,
		views:    map[*Space]*View{},
	}
	s.cleanup = runtime.AddCleanup(s, func(g *gate) { g.close() }, s.gate)
	return s, nil
}

// Sequence returns the number of the last commit that the snapshot sees.
func (s *Snapshot) Sequence() uint64 { return s.sequence }

// View returns space as the snapshot saw it, or [ErrNotFound] if it did not exist then.
func (s *Snapshot) View(space *Space) (*View, error) {
	l := s.gate.enter()
	if l == nil {
		return nil, ErrClosed
	}
	defer s.gate.leave(l)
	s.mu.Lock()
	defer s.mu.Unlock()
	if view, ok := s.views[space]; ok && !s.db.closed.Load() {
		return view, nil
	}
	var ptr *C.neap_space
	var e *C.neap_error
	if err := check(C.neap_snapshot_space(s.moment.ptr, space.ptr, &ptr, &e), &e); err != nil {
		return nil, named(err, "space", space.name)
	}
	s.moment.views = append(s.moment.views, ptr)
	s.views[space] = &View{ptr: ptr, db: s.db, snapshot: s, name: space.name}
	return s.views[space], nil
}

// Close closes the snapshot and its views. Iterators and scans that have begun go on.
func (s *Snapshot) Close() error {
	s.cleanup.Stop()
	return s.gate.close()
}
