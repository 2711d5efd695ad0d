package main

import (
	"context"
	"time"

	neap "github.com/neap-db/neap/bindings/go"
)

func init() {
	define(map[string]command{
		"replica":          replica,
		"promote":          promote,
		"demote":           func(c *call) error { return c.db().Demote() },
		"replica-position": func(c *call) error { return c.result(c.db().Position()) },
		"apply":            func(c *call) error { return c.result(c.db().Apply(c.bytes())) },
		"confirm":          func(c *call) error { return c.db().Confirm(uint64(c.number()), uint64(c.number())) },
		"ship":             making(func(c *call) (*neap.Shipper, error) { return c.db().Ship(c.bytes()) }),
		"shipment":         shipment,
		"shipper-position": func(c *call) error { return c.result(handle[*neap.Shipper](c).Position(), nil) },
	})
}

func replica(c *call) error {
	r, err := c.db().Replica()
	c.give(r.Role, r.Database, r.Node, r.Epoch, r.HasLed, r.Sequence, r.Confirmed)
	return err
}

func promote(c *call) error {
	db, epoch := c.db(), int64(0)
	if c.more() {
		epoch = c.number()
	}
	return c.result(db.Promote(uint64(epoch)))
}

func shipment(c *call) error {
	shipper, timeout := handle[*neap.Shipper](c), time.Duration(c.number())*time.Millisecond
	if shipment, ok, err := shipper.TryAppendNext(nil); ok || err != nil {
		return c.result(shipment, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return c.result(shipper.AppendNext(ctx, nil))
}
