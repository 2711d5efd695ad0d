package ethdbtest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/ethdb"
	neap "github.com/neap-db/neap/bindings/go"
)

// A store gets Has, Get, Put and Delete from its space as they are.
type store struct {
	*neap.Space
	db *neap.DB
}

func (s store) Stat() (string, error)            { return s.db.Metrics() }
func (s store) SyncKeyValue() error              { return s.db.Sync() }
func (s store) Compact(_, _ []byte) error        { return s.db.Reclaim() }
func (s store) Close() error                     { return s.db.Close() }
func (s store) NewBatch() ethdb.Batch            { return batch{neap.NewBatch(), s} }
func (s store) NewBatchWithSize(int) ethdb.Batch { return s.NewBatch() }

func (s store) DeleteRange(start, end []byte) error {
	if end == nil {
		return s.DeleteFrom(start)
	}
	return s.Space.DeleteRange(start, end)
}

func (s store) NewIterator(prefix, start []byte) ethdb.Iterator {
	it, err := s.Iterator(neap.Range{Prefix: prefix})
	return &iterator{it: it, err: err, start: slices.Concat(prefix, start)}
}

type batch struct {
	*neap.Batch
	store store
}

func (b batch) Put(key, value []byte) error { return added(b.Batch.Put(b.store.Space, key, value)) }
func (b batch) Delete(key []byte) error     { return added(b.Batch.Delete(b.store.Space, key)) }
func (b batch) ValueSize() int              { return b.Size() }
func (b batch) Close()                      { b.Batch.Close() }

func (b batch) DeleteRange(start, end []byte) error {
	if end == nil {
		return added(b.DeleteFrom(b.store.Space, start))
	}
	return added(b.Batch.DeleteRange(b.store.Space, start, end))
}

// added leaves it to Write to say that the database is closed, as ethdb requires.
func added(err error) error {
	if errors.Is(err, neap.ErrClosed) {
		return nil
	}
	return err
}

func (b batch) Write() error {
	_, err := b.store.db.Commit(b.Batch)
	return err
}

func (b batch) Replay(w ethdb.KeyValueWriter) error {
	changes, err := b.Changes()
	for i := 0; err == nil && i < len(changes); i++ {
		err = replay(changes[i], w)
	}
	return err
}

func replay(c neap.Change, w ethdb.KeyValueWriter) error {
	switch deleter, deletesRanges := w.(ethdb.KeyValueRangeDeleter); {
	case c.Kind == neap.ChangePut:
		return w.Put(c.Key, c.Value)
	case c.Kind == neap.ChangeDelete:
		return w.Delete(c.Key)
	case c.Kind == neap.ChangeDeleteRange && deletesRanges:
		return deleter.DeleteRange(c.Key, c.Value)
	}
	return fmt.Errorf("cannot replay a %v to a %T", c.Kind, w)
}

type iterator struct {
	it      *neap.Iterator
	start   []byte
	started bool
	entry   neap.Entry
	err     error
}

func (i *iterator) Next() (found bool) {
	switch {
	case i.err != nil:
		return false
	case i.started:
		found = i.it.Next()
	default:
		found, i.started = i.it.SeekGE(i.start), true
	}
	i.entry, i.err = neap.Entry{Key: i.it.Key(), Value: i.it.Value()}, i.it.Err()
	return found
}

func (i *iterator) Error() error  { return i.err }
func (i *iterator) Key() []byte   { return i.entry.Key }
func (i *iterator) Value() []byte { return i.entry.Value }

func (i *iterator) Release() {
	if i.it != nil {
		i.it.Close()
	}
}
