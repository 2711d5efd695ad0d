package neap

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestReadingAheadNeverShows(t *testing.T) {
	const count = 2000
	_, s := openSpace(t)
	value := func(i int) []byte {
		if i%401 == 0 {
			return bytes.Repeat(key(i), maxAheadSize/4)
		}
		return bytes.Repeat(key(i), i%50)
	}
	for i := range count {
		ok(t, s.Put(key(i), value(i)))
	}
	for _, onward := range []int{1, -1} {
		it := must(s.Iterator(Range{Reverse: onward < 0}))
		random := rand.New(rand.NewPCG(1, 2))
		for range 40 {
			at := random.IntN(count)
			equal(t, it.SeekGE(key(at)), true)
			for range 4 {
				move, step := it.Next, onward
				if random.IntN(3) == 0 {
					move, step = it.Prev, -onward
				}
				for range random.IntN(1 << random.IntN(11)) {
					at = min(max(at+step, -1), count)
					inside := at >= 0 && at < count
					equal(t, move(), inside)
					ok(t, it.Err())
					if !inside {
						break
					}
					equal(t, string(it.Key()), string(key(at)))
					equal(t, bytes.Equal(it.Value(), value(at)), true)
					clear(it.Key())
				}
				if at < 0 || at == count {
					break
				}
			}
		}
		ok(t, it.Close())
	}
}

func TestAScanStartsSmallAndGrows(t *testing.T) {
	_, s := openSpace(t)
	fill(t, s, 5000)
	it := must(s.Iterator(Range{}))
	defer it.Close()
	it.Next()
	equal(t, len(it.ahead), firstStride-1)
	crossings := 0
	for it.Next() {
		if len(it.ahead) == 0 {
			crossings++
		}
	}
	if crossings > 25 {
		t.Errorf("5000 entries took %d crossings", crossings)
	}
}
