package neap

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"
)

// A subject is a handle, and calls that go on succeeding until it is closed.
type subject struct {
	handle io.Closer
	calls  []func() error
	shared bool
}

func reads(v *View) []func() error {
	k := key(1)
	return []func() error{
		func() error { return errOf(v.Get(k)) },
		func() error { return errOf(v.Has(k)) },
		func() error { return errOf(v.ValueLen(k)) },
		func() error { return errOf(v.ReadPart(make([]byte, 2), k, 1)) },
		func() error { return errOf(v.GetMany(k, k)) },
		func() error { return errOf(v.Expiry(k)) },
		func() error { return errOf(v.Expiries(k)) },
		func() error { return v.Borrow(k, func([]byte) error { return nil }) },
		func() error { _, _, err := v.Estimate(nil, nil); return err },
		func() error {
			for _, err := range v.Scan(Range{}) {
				if err != nil {
					return err
				}
			}
			return nil
		},
	}
}

var subjects = map[string]func(db *DB, s *Space) subject{
	"DB": func(db *DB, s *Space) subject {
		return subject{db, append(reads(&s.View),
			func() error { return s.Put(key(1), key(1)) },
			func() error { return errOf(db.Snapshot()) },
			func() error { return errOf(db.Space("s", nil)) },
		), true}
	},
	"Snapshot": func(db *DB, s *Space) subject {
		snapshot := must(db.Snapshot())
		return subject{snapshot, append(reads(must(snapshot.View(s))),
			func() error { return errOf(snapshot.View(s)) },
		), true}
	},
	"Feed": func(db *DB, _ *Space) subject {
		feed := must(db.Consumer("c"))
		return subject{feed, []func() error{
			func() error { _, _, err := feed.TryNext(); return err },
			func() error { return feed.Acknowledge(0) },
		}, true}
	},
	"Iterator": func(_ *DB, s *Space) subject {
		it := must(s.Iterator(Range{}))
		return subject{it, []func() error{
			func() error { it.SeekGE(key(1)); return it.Err() },
			func() error { it.Next(); return it.Err() },
			func() error { it.Prev(); return it.Err() },
			func() error { it.Next(); return it.Err() },
		}, false}
	},
	"Batch": func(db *DB, s *Space) subject {
		b := NewBatch()
		return subject{b, []func() error{
			func() error { b.Reset(); return b.Put(s, key(1), nil) },
			func() error { return b.Delete(s, key(2)) },
			func() error { return errOf(b.Changes()) },
			func() error { return errOf(db.Commit(b)) },
		}, false}
	},
	"Tx": func(db *DB, s *Space) subject {
		tx := must(db.Begin())
		return subject{tx, []func() error{
			func() error { return tx.Put(s, key(2), nil) },
			func() error { return errOf(tx.Get(s, key(1))) },
			func() error { return errOf(tx.GetMany(s, key(1))) },
		}, false}
	},
}

func forEachSubject(t *testing.T, rounds int, test func(t *testing.T, s subject)) {
	for name, newSubject := range subjects {
		t.Run(name, func(t *testing.T) {
			var db *DB
			var space *Space
			for range rounds {
				if db == nil || db.closed.Load() {
					db, space = openSpace(t)
					fill(t, space, 20)
				}
				test(t, newSubject(db, space))
			}
		})
	}
}

func TestCallsAfterCloseFail(t *testing.T) {
	forEachSubject(t, 1, func(t *testing.T, s subject) {
		for _, call := range s.calls {
			ok(t, call())
		}
		ok(t, s.handle.Close())
		for _, call := range s.calls {
			wantErr(t, call(), ErrClosed)
		}
		wantErr(t, s.handle.Close(), ErrClosed)
	})
}

func TestNothingIsStagedForAClosedDatabase(t *testing.T) {
	db, s := openSpace(t)
	b, tx := NewBatch(), must(db.Begin())
	ok(t, errors.Join(b.Delete(s, nil), tx.Delete(s, nil), db.Close()))
	wantErr(t, b.Delete(s, nil), ErrClosed)
	wantErr(t, tx.Delete(s, nil), ErrClosed)
}

func TestCloseMayRaceAnyCall(t *testing.T) {
	forEachSubject(t, 20, func(t *testing.T, s subject) {
		users := 1
		if s.shared {
			users = 4
		}
		var started, finished sync.WaitGroup
		started.Add(users)
		finished.Add(users + 2)
		for range users {
			go func() {
				defer finished.Done()
				started.Done()
				var err error
				for i := 0; err == nil; i++ {
					err = s.calls[i%len(s.calls)]()
				}
				if !errors.Is(err, ErrClosed) {
					t.Errorf("got %v, want ErrClosed", err)
				}
			}()
		}
		var closers atomic.Int32
		for range 2 {
			go func() {
				defer finished.Done()
				started.Wait()
				if s.handle.Close() == nil {
					closers.Add(1)
				}
			}()
		}
		finished.Wait()
		equal(t, closers.Load(), 1)
	})
}

func TestTheLastUserOfAClosedHandleFreesIt(t *testing.T) {
	frees := 0
	h := new(handle[int])
	h.own(1, func(int) { frees++ })
	ok(t, h.enter())
	wantErr(t, h.enter(), ErrInvalid)
	ok(t, h.close())
	equal(t, frees, 0)
	h.leave()
	wantErr(t, h.enter(), ErrClosed)
	wantErr(t, h.close(), ErrClosed)
	equal(t, frees, 1)
}

func TestTheLastUserOfAClosedGateFreesIt(t *testing.T) {
	frees := 0
	g := &gate{free: func() { frees++ }}
	first, second := g.enter(), g.enter()
	ok(t, g.close())
	equal(t, g.enter(), nil)
	g.leave(first)
	equal(t, frees, 0)
	g.leave(second)
	wantErr(t, g.close(), ErrClosed)
	equal(t, frees, 1)
}

func TestBorrowedBytesOutliveTheDatabase(t *testing.T) {
	db, s := openSpace(t)
	value := make([]byte, 1<<20)
	value[len(value)-1] = 7
	ok(t, s.Put(nil, value))
	ok(t, s.Borrow(nil, func(lent []byte) error {
		ok(t, db.Close())
		equal(t, string(lent) == string(value), true)
		return nil
	}))
}
