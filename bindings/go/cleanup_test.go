package neap

import (
	"bytes"
	"errors"
	"log/slog"
	"runtime"
	"testing"
	"weak"
)

// released reports whether the directory can be opened again.
func released(t *testing.T, dir string) func() bool {
	return func() bool {
		db, err := Open(dir, nil)
		if errors.Is(err, ErrLocked) {
			return false
		}
		ok(t, err)
		ok(t, db.Close())
		return true
	}
}

func TestAForgottenDatabaseClosesEvenIfItsCallbacksReferToIt(t *testing.T) {
	dir := t.TempDir()
	func() {
		db := must(Open(dir, &Options{Logger: slog.New(slog.DiscardHandler)}))
		s := must(db.Space("s", nil))
		fill(t, s, 1)
		ok(t, s.SetMergeFunc(func(key, _, _ []byte) ([]byte, error) { return s.Get(key) }))
		ok(t, s.SetFilter(func(key []byte, _ func() ([]byte, error)) (bool, error) {
			return false, errOf(s.Has(key))
		}))
	}()
	collectUntil(t, released(t, dir))
}

// Each makes a handle, and returns a call that needs nothing else.
var children = map[string]func(db *DB, s *Space) func() error{
	"Space": func(_ *DB, s *Space) func() error {
		return func() error { return errOf(s.Get(key(0))) }
	},
	"View": func(db *DB, s *Space) func() error {
		view := must(must(db.Snapshot()).View(s))
		return func() error { return errOf(view.Get(key(0))) }
	},
	"Iterator": func(_ *DB, s *Space) func() error {
		it := must(s.Iterator(Range{}))
		return func() error { it.Next(); return it.Err() }
	},
	"Tx": func(db *DB, _ *Space) func() error {
		tx := must(db.Begin())
		return func() error { return errOf(tx.Commit()) }
	},
	"Feed": func(db *DB, _ *Space) func() error {
		feed := must(db.Feed(0))
		return func() error { _, _, err := feed.TryNext(); return err }
	},
}

func TestAChildKeepsItsDatabaseOpen(t *testing.T) {
	for name, newChild := range children {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			db := must(Open(dir, nil))
			s := must(db.Space("s", nil))
			fill(t, s, 1)
			use, parent := newChild(db, s), weak.Make(db)
			runtime.GC()
			equal(t, parent.Value() != nil, true)
			ok(t, use())
			collectUntil(t, released(t, dir))
		})
	}
}

func TestACopyKeepsItsOriginalFromBeingFreed(t *testing.T) {
	db, _ := openSpace(t)
	space, resources := must(db.Space("s", nil)), must(NewResources(1<<20))
	view, resourcesCopy := space.View, *resources
	oldSpace, oldResources := weak.Make(space), weak.Make(resources)
	runtime.GC()
	equal(t, oldSpace.Value() != nil, true)
	equal(t, oldResources.Value() != nil, true)
	wantErr(t, errOf(view.Get(key(0))), ErrNotFound)
	ok(t, must(Open(t.TempDir(), &Options{Resources: &resourcesCopy})).Close())
}

func TestAForgottenReaderGivesBackItsDiskSpace(t *testing.T) {
	for _, name := range []string{"View", "Iterator", "Tx"} {
		t.Run(name, func(t *testing.T) {
			db, s := openSpace(t)
			ok(t, s.Put(key(0), bytes.Repeat([]byte("x"), 1<<20)))
			reader := children[name](db, s)
			ok(t, s.Clear())
			holds := func() bool {
				ok(t, db.Reclaim())
				return must(db.Usage()).Held >= 1<<20
			}
			equal(t, holds(), true)
			runtime.KeepAlive(reader)
			collectUntil(t, func() bool { return !holds() })
		})
	}
}

func TestAReplacedCallbackIsLetGo(t *testing.T) {
	_, s := openSpace(t)
	captured := new([64]byte)
	watch := weak.Make(captured)
	ok(t, s.SetMergeFunc(func(_, _, _ []byte) ([]byte, error) { return captured[:], nil }))
	runtime.GC()
	equal(t, len(must(s.MergeAndGet(nil, MergeCustom, nil))), 64)
	ok(t, s.SetMergeFunc(func(_, _, _ []byte) ([]byte, error) { return nil, nil }))
	collectUntil(t, func() bool { return watch.Value() == nil })
}
