package neap

import (
	"bytes"
	"slices"
	"testing"
)

func TestHotCallsDoNotAllocate(t *testing.T) {
	db, s := openSpace(t)
	view, b := must(must(db.Snapshot()).View(s)), NewBatch()
	// The bytes are locals, so they would be allocated if a call let them escape.
	calls := map[string]func() error{
		"Put": func() error {
			var k, value [64]byte
			return s.Put(k[:], value[:])
		},
		"AppendValue": func() error {
			var k, buffer [64]byte
			return errOf(s.AppendValue(buffer[:0], k[:]))
		},
		"a miss in a snapshot": func() error {
			var k, buffer [64]byte
			return errOf(succeeded(errOf(view.AppendValue(buffer[:0], k[:])), ErrNotFound))
		},
		"Has": func() error {
			var k [64]byte
			return errOf(s.Has(k[:]))
		},
		"Merge": func() error {
			var k, operand [8]byte
			return s.Merge(k[:], MergeAdd, operand[:])
		},
		"Commit": func() error {
			var k, value [64]byte
			b.Reset()
			for range 3 {
				ok(t, b.Put(s, k[:], value[:]))
			}
			return errOf(db.Commit(b))
		},
	}
	ok(t, calls["Put"]())
	for name, call := range calls {
		if n := testing.AllocsPerRun(100, func() { ok(t, call()) }); n != 0 {
			t.Errorf("%s made %v allocations", name, n)
		}
	}
}

func TestBytesMayLieBesideGoPointers(t *testing.T) {
	db, s := openSpace(t)
	record := &struct {
		next *int
		id   [8]byte
	}{next: new(int)}
	k := record.id[:]
	b, tx, it := NewBatch(), must(db.Begin()), must(s.Iterator(Range{Lower: k, Upper: k}))
	it.SeekGE(k)
	it.SeekLE(k)
	ok(t, s.SetMergeFunc(func(_, _, _ []byte) ([]byte, error) { return k, nil }))
	for _, err := range []error{
		s.Delete(k), s.DeleteRange(k, k), s.Put(k, k), s.PutExpiring(k, k, Never()),
		s.Merge(k, MergeAdd, k), s.Merge(k, MergeCustom, k), errOf(s.CompareAndSwap(k, k, k)),
		errOf(s.AppendValue(k[:0], k)), errOf(s.ReadPart(k, k, 0)), errOf(s.GetMany(k)),
		errOf(s.Has(k)), errOf(s.Expiry(k)), errOf(s.Iterator(Range{Prefix: k})), it.Err(),
		b.Put(s, k, k), b.Require(s, k, k), b.Merge(s, k, MergeMax, k), b.DeleteRange(s, k, k),
		tx.Put(s, k, k), errOf(tx.AppendValue(k[:0], s, k)),
	} {
		ok(t, err)
	}
}

func TestAppendValueKeepsWhatIsThereAndGrows(t *testing.T) {
	_, s := openSpace(t)
	for _, n := range []int{0, 1, shortValueLen, shortValueLen + 1} {
		value := bytes.Repeat([]byte("v"), n)
		ok(t, s.Put(nil, value))
		equal(t, string(must(s.AppendValue([]byte("head"), nil))), "head"+string(value))
		got := must(s.Get(nil))
		equal(t, got != nil && bytes.Equal(got, value), true)
	}
	dst, err := s.AppendValue([]byte("head"), key(1))
	wantErr(t, err, ErrNotFound)
	equal(t, string(dst), "head")
}

func TestAKeyMayLieInTheBufferThatItIsReadInto(t *testing.T) {
	_, s := openSpace(t)
	ok(t, s.Put(key(0), key(1)))
	k := key(0)
	equal(t, string(must(s.AppendValue(k[:0], k))), string(key(1)))
	buffer, safe := spare(k[:0], k)
	equal(t, &buffer[0] != &safe[0], true)
}

func TestTheValuesOfGetManyAreSeparate(t *testing.T) {
	_, s := openSpace(t)
	fill(t, s, 2)
	values := must(s.GetMany(key(0), key(1)))
	_ = append(values[0], "spill"...)
	must(s.GetMany(key(1), key(0)))
	equal(t, slices.EqualFunc(values, [][]byte{key(0), key(1)}, bytes.Equal), true)
}
