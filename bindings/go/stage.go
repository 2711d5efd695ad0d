package neap

// #include <neap.h>
import "C"

const (
	// A larger change is not worth the copy that would save it a crossing.
	maxStagedChange = 2 << 10
	maxStagedSize   = 32 << 10
	maxStagedCount  = 512
)

// A stage gathers the puts and deletes of a batch or a transaction, to cross to C in bulk.
//
// So that errors come from the calls that cause them, it takes only what C has no cause to refuse:
// small changes, within the limits, to the space of the last change that C accepted, while its
// database is open.
type stage struct {
	space   *Space
	data    []byte
	changes []C.neap_packed_change

	// All that has been added, staged or not.
	count int
	size  int64

	// lost is why C refused staged changes all the same. What remains must never be committed.
	lost error
}

// hold stages a change, or returns false if the caller must flush and then give it to C itself.
func (s *stage) hold(space *Space, kind C.uint32_t, key, value []byte, expiry Expiry) bool {
	n := len(key) + len(value)
	if space != s.space || space.db.closed.Load() || n > maxStagedChange ||
		len(s.data)+n > maxStagedSize || len(s.changes) == maxStagedCount ||
		s.count >= MaxBatchLen || s.size+int64(n) > MaxBatchSize {
		return false
	}
	s.data = append(append(s.data, key...), value...)
	s.changes = append(s.changes,
		C.neap_packed_change{kind: kind, expiry: expiry.c(), key_len: size(key), value_len: size(value)})
	s.count, s.size = s.count+1, s.size+int64(n)
	return true
}

// added takes note of a change of n bytes that went straight to C, and returns its err.
func (s *stage) added(space *Space, n int, err error) error {
	if err == nil {
		s.space, s.count, s.size = space, s.count+1, s.size+int64(n)
	}
	return err
}

// flush has send give C the staged changes, if there are any.
func (s *stage) flush(send func() error) error {
	if len(s.changes) > 0 {
		if s.lost = send(); s.lost != nil {
			s.space = nil
		}
		s.data, s.changes = s.data[:0], s.changes[:0]
	}
	return s.lost
}

func (s *stage) reset() { *s = stage{data: s.data[:0], changes: s.changes[:0]} }
