package neap

import (
	"context"
	"errors"
	"testing"
)

type lease struct {
	ID    int   `json:"id"`
	Until int64 `json:"until,omitzero"`
}

func openLeases(t *testing.T, leases ...lease) *Table {
	db, _ := openSpace(t)
	fields := map[string]FieldType{"id": IntegerField, "until": IntegerField}
	table := must(db.Table("t", &Definition{Fields: fields, HashKey: "id", ExpireKey: "until"}))
	for _, l := range leases {
		must(table.Upsert(Upsert{Set: l}))
	}
	return table
}

func TestAnExpiryThatAHandlerFailsOnComesAgain(t *testing.T) {
	table, seen, notNow := openLeases(t, lease{1, 1}, lease{2, 2}), "", errors.New("not now")
	wantErr(t, table.OnExpiry(t.Context(), "me", func(e Expired) error {
		if seen != "" {
			return notNow
		}
		seen += string(e.Document)
		return nil
	}), notNow)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wantErr(t, table.OnExpiry(ctx, "me", func(e Expired) error {
		seen += string(e.Document)
		cancel()
		return nil
	}), context.Canceled)
	equal(t, seen, `{"id":1,"until":1}{"id":2,"until":2}`)
	equal(t, len(must(table.Expired(must(table.Subscribe("me")), 9, 0))), 0)
}

func TestAllSpansPages(t *testing.T) {
	table, seen := openLeases(t, lease{ID: -1}, lease{ID: 0}, lease{ID: 1}), ""
	for document, err := range table.All(Query{Limit: 2, Backward: true}) {
		ok(t, err)
		seen += string(document)
	}
	equal(t, seen, `{"id":1}{"id":0}{"id":-1}`)
	equal(t, string(must(table.Get(uint8(1), nil))), `{"id":1}`)
	wantErr(t, errOf(table.Get(1.5, nil)), ErrInvalid)
}
