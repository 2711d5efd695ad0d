package neap_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	neap "github.com/neap-db/neap/bindings/go"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// scratch opens a space in a new database, which done removes.
func scratch() (db *neap.DB, space *neap.Space, done func()) {
	dir, err := os.MkdirTemp("", "neap")
	check(err)
	db, err = neap.Open(dir, nil)
	check(err)
	space, err = db.Space("users", nil)
	check(err)
	return db, space, func() { check(errors.Join(db.Close(), os.RemoveAll(dir))) }
}

func Example() {
	_, users, done := scratch()
	defer done()

	check(users.Put([]byte("ada"), []byte("Lovelace")))
	for _, key := range []string{"ada", "alan"} {
		name, err := users.Get([]byte(key))
		if errors.Is(err, neap.ErrNotFound) {
			fmt.Println(key, "is not there")
			continue
		}
		check(err)
		fmt.Printf("%s is %s\n", key, name)
	}
	// Output:
	// ada is Lovelace
	// alan is not there
}

func ExampleView_Scan() {
	_, users, done := scratch()
	defer done()
	for _, key := range []string{"ada", "alan", "grace"} {
		check(users.Put([]byte(key), nil))
	}

	for entry, err := range users.Scan(neap.Range{Prefix: []byte("a"), Reverse: true}) {
		check(err)
		fmt.Printf("%s\n", entry.Key)
	}
	// Output:
	// alan
	// ada
}

func ExampleDB_Commit() {
	db, users, done := scratch()
	defer done()

	batch := neap.NewBatch()
	defer batch.Close()
	check(batch.RequireAbsent(users, []byte("ada")))
	check(batch.Put(users, []byte("ada"), []byte("Lovelace")))
	check(batch.PutExpiring(users, []byte("ada/session"), []byte("open"), neap.After(time.Hour)))
	for range 2 {
		_, err := db.Commit(batch)
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// neap: conflict
}

func ExampleDB_Update() {
	db, users, done := scratch()
	defer done()
	check(users.Put([]byte("byron"), []byte("Ada")))

	check(db.Update(context.Background(), func(tx *neap.Tx) error {
		name, err := tx.Get(users, []byte("byron"))
		if err != nil {
			return err
		}
		return errors.Join(tx.Delete(users, []byte("byron")), tx.Put(users, []byte("lovelace"), name))
	}))
	names, err := users.GetMany([]byte("byron"), []byte("lovelace"))
	check(err)
	fmt.Printf("%q\n", names)
	// Output: ["" "Ada"]
}

func ExampleDB_Snapshot() {
	db, users, done := scratch()
	defer done()
	check(users.Put([]byte("ada"), []byte("Byron")))

	snapshot, err := db.Snapshot()
	check(err)
	defer snapshot.Close()
	check(users.Put([]byte("ada"), []byte("Lovelace")))

	before, err := snapshot.View(users)
	check(err)
	name, err := before.Get([]byte("ada"))
	check(err)
	fmt.Printf("%s\n", name)
	// Output: Byron
}

func ExampleSpace_MergeAndGet() {
	_, users, done := scratch()
	defer done()

	one := binary.LittleEndian.AppendUint64(nil, 1)
	for range 2 {
		visits, err := users.MergeAndGet([]byte("ada/visits"), neap.MergeAdd, one)
		check(err)
		fmt.Println(binary.LittleEndian.Uint64(visits))
	}
	// Output:
	// 1
	// 2
}

func ExampleDB_Consumer() {
	db, users, done := scratch()
	defer done()
	feed, err := db.Consumer("indexer")
	check(err)
	defer feed.Close()
	check(users.Put([]byte("ada"), []byte("Lovelace")))
	check(users.Delete([]byte("ada")))

	for change, err := range feed.All(context.Background()) {
		check(err)
		fmt.Printf("%v %s/%s\n", change.Kind, change.Space, change.Key)
		if change.EndsCommit {
			check(feed.Acknowledge(change.Sequence))
		}
		if change.Kind == neap.ChangeDelete {
			break
		}
	}
	// Output:
	// put users/ada
	// delete users/ada
}

func ExampleDB_Backup() {
	db, users, done := scratch()
	defer done()
	check(users.Put([]byte("ada"), []byte("Lovelace")))
	folder, err := os.MkdirTemp("", "backup")
	check(err)
	defer os.RemoveAll(folder)

	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	check(db.Verify(ctx, nil))
	_, err = db.Backup(ctx, folder, &neap.BackupOptions{Progress: func(done, total int64) {
		fmt.Printf("%d%%\n", 100*done/max(total, 1))
	}})
	check(err)
	// Output:
	// 0%
	// 100%
}
