package neap

/*
#include <neap.h>

#cgo noescape neap_table_upsert
#cgo nocallback neap_table_upsert
#cgo noescape neap_table_get
#cgo nocallback neap_table_get
#cgo noescape neap_table_scan
#cgo nocallback neap_table_scan
*/
import "C"

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"reflect"
	"runtime"
	"strconv"
	"unsafe"
)

// An Upsert inserts or updates one row. Each part is anything that [json.Marshal] makes an object
// of, or nil, and either may hold the row's keys.
type Upsert struct {
	// Set holds the fields that the row gets, each as a whole. It keeps its others.
	Set any `json:"$set,omitzero"`
	// SetOnInsert holds those that only a new row gets. They win over those of Set.
	SetOnInsert any `json:"$setOnInsert,omitzero"`
}

// Upserted is a row's document before and after an [Upsert]. Old is nil if the row was inserted.
type Upserted struct{ Old, New json.RawMessage }

// A Query says which rows to read. Keys are strings or integers.
type Query struct {
	Index    string // a sub-index to go by, or "" for the table's own keys
	Hash     any    // nil for every row
	Since    any    // the first sort key, which is included in either direction, or nil
	Limit    int    // of a page; 0 is 20
	Backward bool
	Cursor   []byte // the Next of the last page, to go on from there
}

// A Page is some rows as they were at one moment. Next is nil at the end.
type Page struct {
	Documents []json.RawMessage
	Next      []byte
}

// Upsert changes a row and its index entries in one commit.
func (t *Table) Upsert(upsert Upsert) (Upserted, error) {
	defer runtime.KeepAlive(t)
	text, err := marshal(upsert)
	if err != nil {
		return Upserted{}, err
	}
	var answer *C.neap_documents
	var e *C.neap_error
	if err := check(C.neap_table_upsert(t.ptr, unsafe.Pointer(&first(text).byte), size(text), &answer, &e), &e); err != nil {
		return Upserted{}, err
	}
	both := takePage(answer).Documents
	return Upserted{both[0], both[1]}, nil
}

// UpsertMany makes each of upserts in turn, all in one commit.
func (t *Table) UpsertMany(upserts []Upsert) ([]Upserted, error) {
	defer runtime.KeepAlive(t)
	text, err := marshal(append([]Upsert{}, upserts...))
	if err != nil {
		return nil, err
	}
	var answer *C.neap_documents
	var e *C.neap_error
	if err := check(C.neap_table_upsert_many(t.ptr, unsafe.Pointer(&first(text).byte), size(text), &answer, &e), &e); err != nil {
		return nil, err
	}
	documents, all := takePage(answer).Documents, make([]Upserted, len(upserts))
	for i := range all {
		all[i] = Upserted{documents[2*i], documents[2*i+1]}
	}
	return all, nil
}

// Get returns the document of a row, or [ErrNotFound]. Keys are strings or integers, and sort is nil
// if the table has no sort key.
func (t *Table) Get(hash, sort any) (json.RawMessage, error) { return t.row(hash, sort, false) }

// Delete is like [Table.Get], but also removes the row. That is not an expiry.
func (t *Table) Delete(hash, sort any) (json.RawMessage, error) { return t.row(hash, sort, true) }

func (t *Table) row(hash, sort any, deletes bool) (json.RawMessage, error) {
	defer runtime.KeepAlive(t)
	h, hLen, hashErr := keyText(hash)
	s, sLen, sortErr := keyText(sort)
	if err := errors.Join(hashErr, sortErr); err != nil {
		return nil, err
	}
	var answer *C.neap_documents
	var e *C.neap_error
	var status C.neap_status
	if deletes {
		status = C.neap_table_delete(t.ptr, unsafe.Pointer(&first(h).byte), hLen, unsafe.Pointer(&first(s).byte), sLen, &answer, &e)
	} else {
		status = C.neap_table_get(t.ptr, unsafe.Pointer(&first(h).byte), hLen, unsafe.Pointer(&first(s).byte), sLen, &answer, &e)
	}
	if err := check(status, &e); err != nil {
		return nil, err
	}
	return takePage(answer).Documents[0], nil
}

// Scan returns one page of rows. In a sub-index, those that lack its sort key come first, and ties
// are in the table's order.
func (t *Table) Scan(q Query) (Page, error) {
	defer runtime.KeepAlive(t)
	index, indexErr := indexName(q.Index)
	hash, hashLen, hashErr := keyText(q.Hash)
	start, startLen, startErr := keyText(q.Since)
	if err := errors.Join(indexErr, hashErr, startErr); err != nil {
		return Page{}, err
	}
	var flags C.uint32_t
	if q.Backward {
		flags |= C.NEAP_TABLE_BACKWARD
	}
	if len(q.Cursor) > 0 {
		start, startLen, flags = q.Cursor, size(q.Cursor), flags|C.NEAP_TABLE_RESUME
	}
	var answer *C.neap_documents
	var e *C.neap_error
	if err := check(C.neap_table_scan(t.ptr, index, unsafe.Pointer(&first(hash).byte), hashLen,
		unsafe.Pointer(&first(start).byte), startLen, C.size_t(max(cmp.Or(q.Limit, 20), 0)), flags, &answer, &e), &e); err != nil {
		return Page{}, err
	}
	return takePage(answer), nil
}

// All yields the documents of one page after another, or an error and then no more.
func (t *Table) All(q Query) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		for rest := q; ; {
			page, err := t.Scan(rest)
			if err != nil {
				yield(nil, err)
			}
			for _, document := range page.Documents {
				if !yield(document, nil) {
					return
				}
			}
			if rest.Cursor = page.Next; page.Next == nil {
				return
			}
		}
	}
}

// keyText spells a key as C takes it.
func keyText(key any) (text []byte, n C.size_t, err error) {
	switch value := reflect.ValueOf(key); {
	case key == nil:
		return nil, absent, nil
	case value.Kind() == reflect.String:
		text = []byte(value.String())
	case value.CanInt():
		text = strconv.AppendInt(nil, value.Int(), 10)
	case value.CanUint():
		text = strconv.AppendUint(nil, value.Uint(), 10)
	default:
		err = errorf(ErrInvalid, "a key is a string or an integer, not a %T", key)
	}
	return text, size(text), err
}

// takePage copies and frees an answer. A document that is not there is nil.
func takePage(answer *C.neap_documents) Page {
	defer C.neap_documents_free(answer)
	page, joined := Page{Documents: make([]json.RawMessage, answer.count)}, copyOf(answer.joined)
	for i, item := range unsafe.Slice(answer.items, answer.count) {
		if item.json.len > 0 {
			page.Documents[i] = take(&joined, item.json.len)
		}
	}
	if answer.next.len > 0 {
		page.Next = copyOf(answer.next)
	}
	return page
}
