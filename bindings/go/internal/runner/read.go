package main

import (
	"bytes"

	neap "github.com/neap-db/neap/bindings/go"
)

func init() {
	define(map[string]command{
		"get":        func(c *call) error { return c.found(c.view().Get(c.bytes())) },
		"get-pinned": getPinned,
		"get-part":   getPart,
		"get-many": func(c *call) error {
			view := c.view()
			return c.result(view.GetMany(c.args...))
		},
		"exists":      func(c *call) error { return c.result(c.view().Has(c.bytes())) },
		"value-len":   func(c *call) error { return c.found(c.view().ValueLen(c.bytes())) },
		"expiry":      func(c *call) error { return c.found(c.view().Expiry(c.bytes())) },
		"expiry-many": expiryMany,
		"estimate": func(c *call) error {
			keys, size, err := c.view().Estimate(c.bytes(), c.bytes())
			c.give(keys, size)
			return err
		},

		"scan":        func(c *call) error { return scan(c, c.view(), c.bounds()) },
		"scan-prefix": func(c *call) error { return scan(c, c.view(), c.prefix()) },
		"iter":        making(func(c *call) (*neap.Iterator, error) { return c.view().Iterator(c.bounds()) }),
		"iter-prefix": making(func(c *call) (*neap.Iterator, error) { return c.view().Iterator(c.prefix()) }),
		"next":        moving(func(_ *call, it *neap.Iterator) bool { return it.Next() }),
		"prev":        moving(func(_ *call, it *neap.Iterator) bool { return it.Prev() }),
		"seek":        moving(func(c *call, it *neap.Iterator) bool { return it.SeekGE(c.bytes()) }),
		"seek-back":   moving(func(c *call, it *neap.Iterator) bool { return it.SeekLE(c.bytes()) }),

		"snapshot": making(func(c *call) (*neap.Snapshot, error) { return c.db().Snapshot() }),
		"sequence": func(c *call) error { return c.result(handle[*neap.Snapshot](c).Sequence(), nil) },
		"view": making(func(c *call) (view *neap.View, err error) {
			err = onBoth(func(_ *call, snapshot *neap.Snapshot, s *neap.Space) error {
				view, err = snapshot.View(s)
				return err
			})(c)
			return view, err
		}),
	})
}

func getPinned(c *call) error {
	var value []byte
	err := c.view().Borrow(c.bytes(), func(lent []byte) error {
		value = bytes.Clone(lent)
		return nil
	})
	return c.found(value, err)
}

func getPart(c *call) error {
	view, key, offset, part := c.view(), c.bytes(), c.number(), make([]byte, c.number())
	n, err := view.ReadPart(part, key, int(offset))
	return c.found(part[:n], err)
}

func expiryMany(c *call) error {
	view := c.view()
	expiries, err := view.Expiries(c.args...)
	for _, expiry := range expiries {
		if expiry == (neap.Expiry{}) {
			c.give(nil)
		} else {
			c.give(expiry)
		}
	}
	return err
}

func (c *call) bounds() neap.Range { return c.flags(neap.Range{Lower: c.bytes(), Upper: c.bytes()}) }
func (c *call) prefix() neap.Range { return c.flags(neap.Range{Prefix: c.bytes()}) }

func (c *call) flags(r neap.Range) neap.Range {
	for c.more() {
		*choose(map[string]*bool{"reverse": &r.Reverse, "keys-only": &r.KeysOnly}, c.text()) = true
	}
	return r
}

func scan(c *call, view *neap.View, r neap.Range) error {
	for entry, err := range view.Scan(r) {
		if err != nil {
			return err
		}
		c.give(entry)
	}
	return nil
}

func moving(move func(c *call, it *neap.Iterator) bool) command {
	return func(c *call) error {
		it := handle[*neap.Iterator](c)
		if move(c, it) {
			c.give(neap.Entry{Key: it.Key(), Value: it.Value()})
		}
		return it.Err()
	}
}
