package main

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	neap "github.com/neap-db/neap/bindings/go"
)

func init() {
	define(map[string]command{
		"table": making(func(c *call) (*neap.Table, error) {
			return c.db().Table(c.text(), parse[*neap.Definition](c))
		}),
		"tables": func(c *call) error {
			names, err := c.db().Tables()
			giveEach(c, names)
			return err
		},
		"table-drop": func(c *call) error { return c.db().DropTable(c.text()) },
		"table-definition": func(c *call) error {
			definition, err := c.table().Definition()
			text, jsonErr := json.Marshal(definition)
			must(jsonErr)
			return c.result(text, err)
		},
		"table-count": func(c *call) error { return c.result(c.table().Count(c.text())) },
		"table-upsert": func(c *call) error {
			return c.result(c.table().Upsert(parse[rawUpsert](c).upsert()))
		},
		"table-upsert-many": upsertMany,
		"table-get":         func(c *call) error { return c.found(c.table().Get(c.key(), c.key())) },
		"table-delete":      func(c *call) error { return c.found(c.table().Delete(c.key(), c.key())) },
		"table-scan":        scanTable,
		"table-subscribe":   func(c *call) error { return c.result(c.table().Subscribe(c.text())) },
		"table-expired":     readExpired,
		"table-acknowledge": func(c *call) error { return c.table().Acknowledge(c.text(), uint64(c.number())) },
		"table-unsubscribe": func(c *call) error { return c.table().Unsubscribe(c.text()) },
		"table-subscribers": func(c *call) error { return c.positions(c.table().Subscribers()) },
		"table-expire":      func(c *call) error { return c.table().Expire() },
	})
}

func (c *call) table() *neap.Table { return handle[*neap.Table](c) }

func (c *call) key() any {
	if text := c.bytes(); text != nil {
		return string(text)
	}
	return nil
}

func (c *call) positions(byName map[string]uint64, err error) error {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c.give(name, byName[name])
	}
	return err
}

func parse[T any](c *call) (value T) {
	if text := c.bytes(); text != nil {
		must(json.Unmarshal(text, &value))
	}
	return value
}

// A rawUpsert keeps the digits of its numbers.
type rawUpsert map[string]json.RawMessage

func (u rawUpsert) upsert() neap.Upsert {
	return neap.Upsert{Set: u["$set"], SetOnInsert: u["$setOnInsert"]}
}

func upsertMany(c *call) error {
	table := c.table()
	var upserts []neap.Upsert
	for _, raw := range parse[[]rawUpsert](c) {
		upserts = append(upserts, raw.upsert())
	}
	all, err := table.UpsertMany(upserts)
	giveEach(c, all)
	return err
}

func scanTable(c *call) error {
	table := c.table()
	q := neap.Query{Index: c.text(), Hash: c.key(), Since: c.key(), Limit: int(c.number()), Backward: c.more()}
	for {
		page, err := table.Scan(q)
		giveEach(c, page.Documents)
		if q.Cursor = page.Next; page.Next == nil {
			return err
		}
		c.give("/")
	}
}

func readExpired(c *call) error {
	all, err := c.table().Expired(uint64(c.number()), int(c.number()), time.Duration(c.number())*time.Millisecond)
	if err == nil && len(all) == 0 {
		return context.DeadlineExceeded
	}
	for _, expired := range all {
		c.give(expired.ID, expired.Document)
	}
	return err
}
