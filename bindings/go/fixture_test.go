package neap

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// must is for calls whose failure is not the subject of the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	wantErr(t, err, nil)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// errOf drops the first result of a call.
func errOf[T any](_ T, err error) error { return err }

func openSpace(t *testing.T) (*DB, *Space) { return openLogged(t, nil) }

func openLogged(t *testing.T, logger *slog.Logger) (*DB, *Space) {
	db := must(Open(t.TempDir(), &Options{Durability: Buffered, Logger: logger}))
	t.Cleanup(func() { db.Close() })
	return db, must(db.Space("s", nil))
}

func key(i int) []byte { return fmt.Appendf(nil, "%06d", i) }

// fill sets each of the first n keys to itself.
func fill(t *testing.T, s *Space, n int) {
	for i := range n {
		ok(t, s.Put(key(i), key(i)))
	}
}

// collectUntil runs the garbage collector until done, which is the only way to wait for a cleanup.
func collectUntil(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the cleanup never came")
		}
		runtime.GC()
	}
}

// A transcript is the output of a logger.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), text)
}
