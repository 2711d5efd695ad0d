// Package ethdbtest holds Neap to go-ethereum's tests of a key-value store.
package ethdbtest

import (
	"testing"

	"github.com/ethereum/go-ethereum/ethdb"
	"github.com/ethereum/go-ethereum/ethdb/dbtest"
	neap "github.com/neap-db/neap/bindings/go"
)

func TestDatabaseSuite(t *testing.T) {
	dbtest.TestDatabaseSuite(t, func() ethdb.KeyValueStore {
		// This runs in the suite's subtests, where t.Fatal is not allowed.
		db, err := neap.Open(t.TempDir(), &neap.Options{Durability: neap.Buffered})
		if err != nil {
			panic(err)
		}
		t.Cleanup(func() { db.Close() })
		space, err := db.Space("chain", nil)
		if err != nil {
			panic(err)
		}
		return store{space, db}
	})
}
