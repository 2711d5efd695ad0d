// Archive stores every file under a folder by the SHA-256 of its content, reopens the database,
// verifies each file, and lists those whose paths start with a prefix.
//
//	go run . DATABASE FOLDER [PREFIX]
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	neap "github.com/neap-db/neap/bindings/go"
)

const listedFiles = 10

type archive struct {
	db       *neap.DB
	contents *neap.Space // hash -> content
	paths    *neap.Space // path -> hash
}

type total struct{ files, bytes int }

func check(err error) {
	if err != nil {
		log.Fatal(strings.TrimPrefix(err.Error(), "neap: "))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// printable escapes a file's name, which may hold codes that a terminal would obey.
func printable(name string) string {
	var out []byte
	for _, b := range []byte(name) {
		if b >= ' ' && b <= '~' && b != '\\' {
			out = append(out, b)
		} else {
			out = fmt.Appendf(out, `\x%02x`, b)
		}
	}
	return string(out)
}

func (t total) print(verb string, start time.Time) {
	seconds, megabytes := time.Since(start).Seconds(), float64(t.bytes)/1e6
	fmt.Printf("%s %d files, %.1f MB, in %.2f s: %.0f files/s, %.1f MB/s\n",
		verb, t.files, megabytes, seconds, float64(t.files)/seconds, megabytes/seconds)
}

func open(path string) archive {
	db := must(neap.Open(path, &neap.Options{Durability: neap.Buffered}))
	return archive{db, must(db.Space("contents", nil)), must(db.Space("paths", nil))}
}

// read reads to the end, since a file's size may change or be untrue.
func read(path string, content *bytes.Buffer) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > neap.MaxValueLen {
		return syscall.EFBIG
	}
	content.Reset()
	n, err := content.ReadFrom(io.LimitReader(file, neap.MaxValueLen+1))
	if n > neap.MaxValueLen {
		return syscall.EFBIG
	}
	return err
}

// storeFile uses one batch, so that no crash leaves a path without its content.
func (a archive) storeFile(batch *neap.Batch, path string, content []byte) (isCopy bool) {
	hash := sha256.Sum256(content)
	batch.Reset()
	if isCopy = must(a.contents.Has(hash[:])); !isCopy {
		check(batch.Put(a.contents, hash[:], content))
	}
	check(batch.Put(a.paths, []byte(path), hash[:]))
	must(a.db.Commit(batch))
	return isCopy
}

func store(database, folder string) (stored total) {
	start := time.Now()
	a, batch := open(database), neap.NewBatch()
	defer batch.Close()
	check(a.paths.Clear())
	own := must(os.Stat(database))
	var content bytes.Buffer
	var copies, special, skipped int
	// The slash follows a folder that is a link.
	check(filepath.WalkDir(folder+"/", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			if info, err := entry.Info(); err == nil && os.SameFile(info, own) {
				return fs.SkipDir
			}
		case !entry.Type().IsRegular():
			special++
		default:
			if err = read(path, &content); err == nil {
				if a.storeFile(batch, must(filepath.Rel(folder, path)), content.Bytes()) {
					copies++
				}
				stored = total{stored.files + 1, stored.bytes + content.Len()}
			}
		}
		if err != nil {
			if cause := errors.Unwrap(err); cause != nil {
				err = cause
			}
			skipped++
			fmt.Fprintf(os.Stderr, "skipped %s: %v\n", printable(path), err)
		}
		return nil
	}))
	check(a.db.Close())
	stored.print("stored", start)
	fmt.Printf("  %d were copies; left out %d links or special files, and %d unreadable or too large\n",
		copies, special, skipped)
	return stored
}

func (a archive) verify() (verified total) {
	start := time.Now()
	for file, err := range a.paths.Scan(neap.Range{}) {
		check(err)
		check(a.contents.Borrow(file.Value, func(content []byte) error {
			if hash := sha256.Sum256(content); !bytes.Equal(hash[:], file.Value) {
				return errors.New("a file's content does not match its hash")
			}
			verified = total{verified.files + 1, verified.bytes + len(content)}
			return nil
		}))
	}
	verified.print("verified", start)
	return verified
}

func (a archive) list(prefix string) {
	fmt.Printf("paths that start with \"%s\":\n", printable(prefix))
	count := 0
	for file, err := range a.paths.Scan(neap.Range{Prefix: []byte(prefix)}) {
		check(err)
		if count++; count <= listedFiles {
			size := must(a.contents.ValueLen(file.Value))
			fmt.Printf("  %.8x %10d  %s\n", file.Value, size, printable(string(file.Key)))
		}
	}
	fmt.Printf("  %d in all\n", count)
}

// firstByte returns the first byte of the first path.
func (a archive) firstByte() string {
	for file, err := range a.paths.Scan(neap.Range{KeysOnly: true}) {
		check(err)
		return string(file.Key[:1])
	}
	return ""
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("archive: ")
	if len(os.Args) != 3 && len(os.Args) != 4 {
		log.Fatal("usage: archive DATABASE FOLDER [PREFIX]")
	}
	database, folder := os.Args[1], os.Args[2]
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		fmt.Fprintln(os.Stderr, printable(folder), "is not a folder")
		os.Exit(1)
	}
	stored := store(database, folder)

	start := time.Now()
	a := open(database)
	fmt.Printf("reopened in %.1f ms\n", time.Since(start).Seconds()*1e3)
	if a.verify() != stored {
		log.Fatal("the database does not hold what was stored")
	}
	if len(os.Args) == 4 {
		a.list(os.Args[3])
	} else {
		a.list(a.firstByte())
	}
	check(a.db.Close())
}
