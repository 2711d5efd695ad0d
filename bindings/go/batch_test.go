package neap

import (
	"context"
	"io"
	"strconv"
	"sync"
	"testing"
)

func TestABatchCrossesInBulkAndInOrder(t *testing.T) {
	const count = 3000
	db, s := openSpace(t)
	b := NewBatch()
	crossings := 0
	for i := range count {
		ok(t, b.Put(s, key(i/3), key(i)))
		if len(b.stage.changes) == 0 {
			crossings++
		}
	}
	if crossings > 10 {
		t.Errorf("%d puts took %d crossings", count, crossings)
	}
	equal(t, b.Len(), count)
	equal(t, b.Size(), count*12)
	must(db.Commit(b))
	for i := range count / 3 {
		equal(t, string(must(s.Get(key(i)))), string(key(3*i+2)))
	}
}

func TestARefusedChangeFailsAtOnceAndLeavesTheBatch(t *testing.T) {
	db, s := openSpace(t)
	_, foreign := openSpace(t)
	b := NewBatch()
	ok(t, b.Put(s, key(0), nil))
	ok(t, b.Put(s, key(1), nil))
	wantErr(t, b.Put(s, make([]byte, MaxKeyLen+1), nil), ErrInvalid)
	wantErr(t, b.Put(foreign, key(2), nil), ErrInvalid)
	wantErr(t, b.Put(foreign, key(2), nil), ErrInvalid)
	wantErr(t, b.Merge(s, key(2), MergeOp(9), nil), ErrInvalid)
	equal(t, b.Len(), 2)
	must(db.Commit(b))
	equal(t, must(s.Has(key(1))), true)
}

func TestAStageLeavesTheLimitsToTheLibrary(t *testing.T) {
	_, space := openSpace(t)
	hold := func(s stage) bool { return s.hold(space, 1, key(0), nil, Expiry{}) }
	equal(t, hold(stage{space: space, count: MaxBatchLen - 1, size: MaxBatchSize - 6}), true)
	equal(t, hold(stage{space: space, count: MaxBatchLen}), false)
	equal(t, hold(stage{space: space, size: MaxBatchSize - 5}), false)
}

func TestLostChangesAreNeverCommitted(t *testing.T) {
	db, s := openSpace(t)
	b := NewBatch()
	ok(t, b.Put(s, key(0), nil))
	ok(t, b.Put(s, key(1), nil))
	wantErr(t, b.stage.flush(func() error { return ErrInternal }), ErrInternal)
	wantErr(t, b.Put(s, key(2), nil), ErrInternal)
	wantErr(t, errOf(db.Commit(b)), ErrInternal)
	equal(t, must(s.Has(key(0))), false)
	b.Reset()
	must(db.Commit(b))
}

func TestUpdateRetriesConflicts(t *testing.T) {
	db, s := openSpace(t)
	ok(t, s.Put(nil, []byte("0")))
	increment := func(tx *Tx) error {
		n := must(strconv.Atoi(string(must(tx.Get(s, nil)))))
		return tx.Put(s, nil, []byte(strconv.Itoa(n+1)))
	}
	var interfere sync.Once
	ok(t, db.Update(t.Context(), func(tx *Tx) error {
		interfere.Do(func() { ok(t, db.Update(t.Context(), increment)) })
		return increment(tx)
	}))
	equal(t, string(must(s.Get(nil))), "2")
}

func TestUpdateStopsAtAnErrorOrWhenItsContextIsDone(t *testing.T) {
	db, s := openSpace(t)
	wantErr(t, db.Update(t.Context(), func(tx *Tx) error {
		ok(t, tx.Put(s, key(0), nil))
		return io.EOF
	}), io.EOF)
	ctx, cancel := context.WithCancel(t.Context())
	wantErr(t, db.Update(ctx, func(tx *Tx) error {
		wantErr(t, errOf(tx.Get(s, key(1))), ErrNotFound)
		ok(t, s.Put(key(1), nil))
		cancel()
		return tx.Put(s, key(0), nil)
	}), context.Canceled)
	equal(t, must(s.Has(key(0))), false)
}
