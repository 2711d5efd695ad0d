package main

import neap "github.com/neap-db/neap/bindings/go"

func init() {
	define(map[string]command{
		"put": onSpace(func(c *call, s *neap.Space) error {
			if len(c.args) == 2 {
				return s.Put(c.bytes(), c.bytes())
			}
			return s.PutExpiring(c.bytes(), c.bytes(), c.expiry())
		}),
		"delete": onSpace(func(c *call, s *neap.Space) error { return s.Delete(c.bytes()) }),
		"delete-range": onSpace(func(c *call, s *neap.Space) error {
			if c.args[1] == nil {
				return s.DeleteFrom(c.bytes())
			}
			return s.DeleteRange(c.bytes(), c.bytes())
		}),
		"swap":  onSpace(swap),
		"merge": onSpace(func(c *call, s *neap.Space) error { return s.Merge(c.bytes(), c.op(), c.bytes()) }),
		"merge-get": onSpace(func(c *call, s *neap.Space) error {
			return c.result(s.MergeAndGet(c.bytes(), c.op(), c.bytes()))
		}),

		"batch":        making(func(*call) (*neap.Batch, error) { return neap.NewBatch(), nil }),
		"batch-put":    onBoth(put[*neap.Batch]),
		"batch-delete": onBoth(remove[*neap.Batch]),
		"batch-delete-range": onBoth(func(c *call, b *neap.Batch, s *neap.Space) error {
			if c.args[1] == nil {
				return b.DeleteFrom(s, c.bytes())
			}
			return b.DeleteRange(s, c.bytes(), c.bytes())
		}),
		"batch-merge": onBoth(func(c *call, b *neap.Batch, s *neap.Space) error {
			return b.Merge(s, c.bytes(), c.op(), c.bytes())
		}),
		"batch-require": onBoth(func(c *call, b *neap.Batch, s *neap.Space) error {
			if c.args[1] == nil {
				return b.RequireAbsent(s, c.bytes())
			}
			return b.Require(s, c.bytes(), c.bytes())
		}),
		"batch-size": func(c *call) error {
			b := handle[*neap.Batch](c)
			c.give(b.Len(), b.Size())
			return nil
		},
		"batch-changes": func(c *call) error {
			changes, err := handle[*neap.Batch](c).Changes()
			giveEach(c, changes)
			return err
		},
		"batch-clear": func(c *call) error {
			handle[*neap.Batch](c).Reset()
			return nil
		},
		"commit": func(c *call) error {
			db, b := c.db(), handle[*neap.Batch](c)
			if c.more() {
				return c.result(db.CommitWith(b, durability(c.text())))
			}
			return c.result(db.Commit(b))
		},

		"begin":   making(func(c *call) (*neap.Tx, error) { return c.db().Begin() }),
		"txn-get": onBoth(func(c *call, tx *neap.Tx, s *neap.Space) error { return c.found(tx.Get(s, c.bytes())) }),
		"txn-get-many": onBoth(func(c *call, tx *neap.Tx, s *neap.Space) error {
			return c.result(tx.GetMany(s, c.args...))
		}),
		"txn-put":    onBoth(put[*neap.Tx]),
		"txn-delete": onBoth(remove[*neap.Tx]),
		"txn-commit": func(c *call) error {
			tx := handle[*neap.Tx](c)
			if c.more() {
				return c.result(tx.CommitWith(durability(c.text())))
			}
			return c.result(tx.Commit())
		},
	})
}

// A writer is a batch or a transaction.
type writer interface {
	Put(s *neap.Space, key, value []byte) error
	PutExpiring(s *neap.Space, key, value []byte, expiry neap.Expiry) error
	Delete(s *neap.Space, key []byte) error
}

func put[W writer](c *call, w W, s *neap.Space) error {
	if len(c.args) == 2 {
		return w.Put(s, c.bytes(), c.bytes())
	}
	return w.PutExpiring(s, c.bytes(), c.bytes(), c.expiry())
}

func remove[W writer](c *call, w W, s *neap.Space) error { return w.Delete(s, c.bytes()) }

func swap(c *call, s *neap.Space) (err error) {
	var held bool
	switch key, old, value := c.bytes(), c.bytes(), c.bytes(); {
	case old == nil && value == nil: // This changes nothing either way.
		held, err = s.Has(key)
		held = !held
	case old == nil:
		held, err = s.PutIfAbsent(key, value)
	case value == nil:
		held, err = s.CompareAndDelete(key, old)
	default:
		held, err = s.CompareAndSwap(key, old, value)
	}
	if err == nil && !held {
		return neap.ErrConflict
	}
	return err
}
