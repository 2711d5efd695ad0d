package neap

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

type longCall func(ctx context.Context, progress ProgressFunc) error

// forEachLongCall gives test each call, on a database of its own.
func forEachLongCall(t *testing.T, test func(t *testing.T, s *Space, call longCall)) {
	t.Run("Verify", func(t *testing.T) {
		db, s := openSpace(t)
		test(t, s, db.Verify)
	})
	t.Run("Backup", func(t *testing.T) {
		db, s := openSpace(t)
		test(t, s, func(ctx context.Context, progress ProgressFunc) error {
			return errOf(db.Backup(ctx, t.TempDir(), &BackupOptions{Progress: progress}))
		})
	})
	t.Run("Repair", func(t *testing.T) {
		db, s := openSpace(t)
		idle := t.TempDir()
		must(db.Backup(t.Context(), idle, nil))
		test(t, s, func(ctx context.Context, progress ProgressFunc) error {
			return errOf(Repair(ctx, idle, t.TempDir(), progress))
		})
	})
}

func TestAContextCancelsALongCall(t *testing.T) {
	forEachLongCall(t, func(t *testing.T, _ *Space, call longCall) {
		ctx, cancel := context.WithCancel(t.Context())
		err := call(ctx, func(_, _ int64) { cancel() })
		wantErr(t, err, ErrCancelled)
		wantErr(t, err, context.Canceled)
	})
}

func TestAContextThatIsDoneStartsNothing(t *testing.T) {
	db, _ := openSpace(t)
	ctx, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	path := filepath.Join(t.TempDir(), "copy")
	_, err := db.Backup(ctx, path, nil)
	wantErr(t, err, ErrCancelled)
	wantErr(t, err, context.DeadlineExceeded)
	wantErr(t, errOf(os.Stat(path)), os.ErrNotExist)
}

func TestAPanicInAProgressFuncReachesTheCaller(t *testing.T) {
	forEachLongCall(t, func(t *testing.T, _ *Space, call longCall) {
		for _, atEnd := range []bool{false, true} {
			err := call(t.Context(), func(done, total int64) {
				if (done == total) == atEnd {
					panic(atEnd)
				}
			})
			panicked, found := errors.AsType[*PanicError](err)
			equal(t, found, true)
			equal(t, panicked.Value, any(atEnd))
			equal(t, errors.Is(err, ErrCancelled), !atEnd)
		}
	})
}

func TestAProgressFuncMayWrite(t *testing.T) {
	forEachLongCall(t, func(t *testing.T, s *Space, call longCall) {
		var err error
		ok(t, call(t.Context(), func(_, _ int64) { err = errors.Join(err, s.Put(key(1), key(2))) }))
		ok(t, err)
		equal(t, string(must(s.Get(key(1)))), string(key(2)))
	})
}

func TestAProgressFuncMayCloseTheDatabase(t *testing.T) {
	db, _ := openSpace(t)
	options := &BackupOptions{Progress: func(_, _ int64) { db.Close() }}
	wantErr(t, errOf(db.Backup(t.Context(), t.TempDir(), options)), ErrClosed)
}

func TestALongCallRefusesAPathWithANul(t *testing.T) {
	db, _ := openSpace(t)
	folder := t.TempDir()
	wantErr(t, errOf(db.Backup(t.Context(), folder+"\x00", nil)), ErrInvalid)
	wantErr(t, errOf(Repair(t.Context(), folder+"\x00", folder, nil)), ErrInvalid)
	wantErr(t, errOf(Repair(t.Context(), folder, folder+"\x00", nil)), ErrInvalid)
	equal(t, len(must(os.ReadDir(folder))), 0)
}
