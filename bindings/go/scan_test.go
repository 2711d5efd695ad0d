package neap

import (
	"bytes"
	"runtime"
	"sync"
	"testing"
)

func TestAScanCanBeLeftAndRunAgain(t *testing.T) {
	_, s := openSpace(t)
	fill(t, s, 3)
	scan := s.Scan(Range{Reverse: true})
	for _, greatest := range []int{2, 3} {
		var first Entry
		for entry, err := range scan {
			ok(t, err)
			first = entry.Clone()
			break
		}
		equal(t, string(first.Key), string(key(greatest)))
		fill(t, s, 4)
	}
}

func TestAScanEndsWithAnErrorIfTheDatabaseCloses(t *testing.T) {
	db, s := openSpace(t)
	fill(t, s, 3)
	var errs []error
	for _, err := range s.Scan(Range{}) {
		errs = append(errs, err)
		db.Close()
	}
	equal(t, len(errs), 2)
	wantErr(t, errs[1], ErrClosed)
}

func TestTheEntryThatALoopIsLeftAtIsNeverOverwritten(t *testing.T) {
	const count = 150
	_, s := openSpace(t)
	value := func(i int) []byte {
		if i%60 == 59 {
			return bytes.Repeat(key(i), maxAheadSize/4)
		}
		return bytes.Repeat(key(i), i*i%200)
	}
	for i := range count {
		ok(t, s.Put(key(i), value(i)))
	}
	entryAt := func(i int, panics bool) (found Entry) {
		defer func() { recover() }()
		for entry := range s.Scan(Range{Lower: key(i / 50 * 50)}) {
			if found = entry; !bytes.Equal(entry.Key, key(i)) {
				continue
			}
			if panics {
				panic("found")
			}
			break
		}
		return found
	}
	var kept [4][count]Entry
	var scanners sync.WaitGroup
	for scanner := range kept {
		scanners.Go(func() {
			for i := range count {
				kept[scanner][i] = entryAt(i, scanner == 0)
			}
		})
	}
	scanners.Wait()
	for scanner := range kept {
		for i, entry := range kept[scanner] {
			equal(t, string(entry.Key), string(key(i)))
			equal(t, bytes.Equal(entry.Value, value(i)), true)
		}
	}
}

func TestAScanInsideAnotherLeavesItsEntryAlone(t *testing.T) {
	_, s := openSpace(t)
	fill(t, s, 20)
	i := 0
	for outer := range s.Scan(Range{}) {
		for range s.Scan(Range{Reverse: true}) {
		}
		equal(t, string(outer.Value), string(key(i)))
		i++
	}
	equal(t, i, 20)
}

func TestScansShareTheirMemory(t *testing.T) {
	_, s := openSpace(t)
	for i := range 100 {
		ok(t, s.Put(key(i), make([]byte, 1024)))
	}
	// The least of many, as a pool may drop what it is given.
	least := uint64(maxAheadSize)
	for range 50 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for _, err := range s.Scan(Range{}) {
			ok(t, err)
		}
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	if least >= minAheadSize {
		t.Errorf("each scan allocated %d bytes or more", least)
	}
}
