package neap

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
)

func wantPanic(t *testing.T, err error, value string) {
	t.Helper()
	p, panicked := errors.AsType[*PanicError](err)
	if !panicked || p.Value != value || !strings.Contains(string(p.Stack), "callback_test.go") {
		t.Errorf("got %v, want the panic %q and where it was", err, value)
	}
}

func TestAMergeFuncsPanicComesBackToItsOwnCaller(t *testing.T) {
	db, s := openSpace(t)
	ok(t, s.SetMergeFunc(func(_, _, operand []byte) ([]byte, error) { panic(string(operand)) }))
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			operand := fmt.Append(nil, i)
			b := NewBatch()
			defer b.Close()
			if err := errors.Join(b.Put(s, key(1), nil), b.Merge(s, nil, MergeCustom, operand)); err != nil {
				t.Error(err)
			}
			for range 20 {
				wantPanic(t, s.Merge(nil, MergeCustom, operand), string(operand))
				wantPanic(t, errOf(s.MergeAndGet(nil, MergeCustom, operand)), string(operand))
				wantPanic(t, errOf(db.Commit(b)), string(operand))
			}
		})
	}
	callers.Wait()
	equal(t, must(s.Has(key(1))), false)
	ok(t, s.Put(nil, nil))
}

func TestAMergeFuncsErrorIsWrapped(t *testing.T) {
	_, s := openSpace(t)
	ok(t, s.SetMergeFunc(func(_, _, _ []byte) ([]byte, error) { return nil, io.ErrUnexpectedEOF }))
	err := s.Merge(nil, MergeCustom, nil)
	wantErr(t, err, io.ErrUnexpectedEOF)
	wantErr(t, err, ErrInvalid)
}

// deepen makes the stack grow, and so move.
func deepen(depth int) byte {
	var frame [1024]byte
	if depth > 0 {
		frame[depth] = deepen(depth - 1)
	}
	return frame[depth/2]
}

func TestAMergeFuncMayReadButNotWriteOrClose(t *testing.T) {
	db, s := openSpace(t)
	fill(t, s, 1)
	b := NewBatch()
	var refusals []error
	ok(t, s.SetMergeFunc(func(_, _, operand []byte) ([]byte, error) {
		deepen(500)
		refusals = []error{s.Put(nil, nil), db.Sync(), db.Close(), b.Delete(s, nil)}
		return s.Get(operand)
	}))
	ok(t, b.Merge(s, key(1), MergeCustom, key(0)))
	must(db.Commit(b))
	equal(t, len(refusals), 4)
	for _, err := range refusals {
		wantErr(t, err, ErrInvalid)
	}
	equal(t, string(must(s.Get(key(1)))), string(key(0)))
	ok(t, db.Close())
}

func TestAFiltersPanicKeepsTheKeyAndIsReported(t *testing.T) {
	var log transcript
	db, s := openLogged(t, slog.New(slog.NewTextHandler(&log, nil)))
	fill(t, s, 2)
	ok(t, s.SetFilter(func(k []byte, _ func() ([]byte, error)) (bool, error) {
		if string(k) == string(key(0)) {
			panic("not this one")
		}
		return true, nil
	}))
	wantPanic(t, db.Reclaim(), "not this one")
	equal(t, log.has("not this one"), true)
	equal(t, must(s.Has(key(0))), true)
	equal(t, must(s.Has(key(1))), false)
}

func TestAFiltersValueEndsWithItsCall(t *testing.T) {
	db, s := openSpace(t)
	fill(t, s, 1)
	kept := make(chan func() ([]byte, error), 1)
	ok(t, s.SetFilter(func(_ []byte, value func() ([]byte, error)) (bool, error) {
		select {
		case kept <- value:
		default:
		}
		return false, nil
	}))
	ok(t, db.Reclaim())
	ok(t, s.SetFilter(nil))
	wantErr(t, errOf((<-kept)()), ErrClosed)
}

type panickingWriter struct{ transcript }

func (w *panickingWriter) Write(p []byte) (int, error) {
	w.transcript.Write(p)
	panic("the log is broken")
}

func TestALoggersPanicIsContained(t *testing.T) {
	var log panickingWriter
	db, s := openLogged(t, slog.New(slog.NewTextHandler(&log, nil)))
	equal(t, log.has("level=INFO"), true)
	fill(t, s, 1)
	ok(t, db.Close())
}
