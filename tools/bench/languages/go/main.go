// Bench obeys the benchmark's commands in Go. See "Languages" in ../../README.md.
package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"

	neap "github.com/neap-db/neap/bindings/go"
)

const (
	threads     = 2
	keyBytes    = 32
	valueStarts = 1 << 16
	batchPuts   = 100
)

var (
	table      []byte
	valueBytes int
	db         *neap.DB
	space      *neap.Space
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}

func valueOf(key []byte) []byte {
	return table[binary.LittleEndian.Uint16(key):][:valueBytes]
}

func digestOf(value []byte) uint64 {
	head, tail := binary.LittleEndian.Uint64(value), binary.LittleEndian.Uint64(value[len(value)-8:])
	return uint64(len(value)) + head + tail
}

func put(keys []byte) uint64 {
	for key := range slices.Chunk(keys, keyBytes) {
		check(space.Put(key, valueOf(key)))
	}
	return 0
}

func batch(keys []byte) uint64 {
	puts := neap.NewBatch()
	defer puts.Close()
	for some := range slices.Chunk(keys, batchPuts*keyBytes) {
		puts.Reset()
		for key := range slices.Chunk(some, keyBytes) {
			check(puts.Put(space, key, valueOf(key)))
		}
		must(db.Commit(puts))
	}
	return 0
}

// newBuffer has spare bytes, which keep the threads' buffers off each other's cache lines.
func newBuffer() []byte { return make([]byte, 0, valueBytes+4096) }

func get(keys []byte) (digest uint64) {
	buffer := newBuffer()
	for key := range slices.Chunk(keys, keyBytes) {
		digest += digestOf(must(space.AppendValue(buffer, key)))
	}
	return digest
}

func scan(keys []byte) (digest uint64) {
	buffer := newBuffer()
	for bounds := range slices.Chunk(keys, 2*keyBytes) {
		for entry, err := range space.Scan(neap.Range{Lower: bounds[:keyBytes], Upper: bounds[keyBytes:]}) {
			check(err)
			digest += digestOf(append(buffer, entry.Value...))
		}
	}
	return digest
}

func shareOut(work func(keys []byte) uint64, first, count int) (digest uint64) {
	keys := table[valueStarts+valueBytes+first*keyBytes:][:count*keyBytes]
	digests := make(chan uint64)
	for part := range slices.Chunk(keys, len(keys)/threads) {
		go func() { digests <- work(part) }()
	}
	for range threads {
		digest += <-digests
	}
	return digest
}

func obey(verb string, first, count int, path string) uint64 {
	switch verb {
	case "put":
		return shareOut(put, first, count)
	case "batch":
		return shareOut(batch, first, count)
	case "get":
		return shareOut(get, first, count)
	case "scan":
		return shareOut(scan, first, count)
	case "open", "open-read-only":
		db = must(neap.Open(path, &neap.Options{Durability: neap.Buffered, ReadOnly: verb != "open"}))
		space = must(db.Space("bench", nil))
	case "sync":
		check(db.Sync())
	case "settle":
		check(db.Settle())
	case "close":
		check(db.Close())
	default:
		log.Fatal("unknown command ", verb)
	}
	return 0
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("arguments: TABLE DATABASE VALUE_BYTES")
	}
	table, valueBytes = must(os.ReadFile(os.Args[1])), must(strconv.Atoi(os.Args[3]))
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var verb string
		var first, count int
		must(fmt.Sscan(lines.Text(), &verb, &first, &count))
		fmt.Println(obey(verb, first, count, os.Args[2]))
	}
}
