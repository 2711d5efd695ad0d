package neap

// #include <neap.h>
import "C"

import (
	"encoding/json"
	"errors"
	"runtime"
	"unsafe"
)

// A Table holds JSON documents that are found by a hash key, an optional sort key and any
// sub-indices. A row whose time has come is never read, and goes to [Table.OnExpiry] instead.
// It needs no closing.
type Table struct {
	ptr *C.neap_table
	db  *DB // which the collector would otherwise close
}

// A Definition declares a table. Only Fields and HashKey are required.
type Definition struct {
	// Fields are those whose type is checked. Every key is among them, and others hold any JSON.
	Fields  map[string]FieldType `json:"fields"`
	HashKey string               `json:"hashKey"`
	SortKey string               `json:"sortKey,omitzero"`
	// ExpireKey is an integer field that counts milliseconds since the Unix epoch.
	ExpireKey         string `json:"expireKey,omitzero"`
	ExpireKeyRequired bool   `json:"expireKeyRequired"`
	// SubIndices each hold the rows that have their hash key.
	SubIndices map[string]IndexKeys `json:"subIndices,omitzero"`
	// EventTTLMillis is how long an expired document is kept even though no subscriber waits for
	// it. Nil is a day.
	EventTTLMillis *uint64 `json:"eventTtl,omitzero"`
}

// IndexKeys name the fields of a sub-index. SortKey is optional.
type IndexKeys struct {
	HashKey string `json:"hashKey"`
	SortKey string `json:"sortKey,omitzero"`
}

// A FieldType is the type of a declared field.
type FieldType string

// The types of fields. An integer is signed and has 64 bits.
const (
	StringField  FieldType = "string"
	IntegerField FieldType = "integer"
)

// Table opens the table called name. With a nil definition it must exist. Otherwise it is created,
// or changed to fit: fields and sub-indices may be added and removed, while its writers wait. A
// definition that conflicts with the stored rows is [ErrInvalid], with the difference named.
func (db *DB) Table(name string, definition *Definition) (*Table, error) {
	defer runtime.KeepAlive(db)
	cName, err := cString(name)
	var cDefinition *C.char
	if definition != nil {
		text, jsonErr := marshal(definition)
		cDefinition, _ = cString(string(text))
		err = errors.Join(err, jsonErr)
	}
	if err != nil {
		return nil, err
	}
	var ptr *C.neap_table
	var e *C.neap_error
	if err := check(C.neap_table_open(db.ptr, cName, cDefinition, &ptr, &e), &e); err != nil {
		return nil, named(err, "table", name)
	}
	t := &Table{ptr, db}
	// Freeing may wait for a thread, which would hold up the program's other cleanups.
	runtime.AddCleanup(t, func(ptr *C.neap_table) { go func() { C.neap_table_free(ptr) }() }, ptr)
	return t, nil
}

// Tables returns the names of all tables, in order.
func (db *DB) Tables() ([]string, error) {
	defer runtime.KeepAlive(db)
	text, err := readText(func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, e **C.neap_error) C.neap_status {
		return C.neap_table_list(db.ptr, buffer, capacity, n, e)
	})
	return splitNames(text), err
}

// DropTable removes the table called name and its data, or returns [ErrNotFound]. Calls on the
// table then return [ErrSpaceDropped].
func (db *DB) DropTable(name string) error {
	defer runtime.KeepAlive(db)
	return withName("table", name, func(cName *C.char, e **C.neap_error) C.neap_status {
		return C.neap_table_drop(db.ptr, cName, e)
	})
}

// Definition returns the table's definition as it is now.
func (t *Table) Definition() (definition Definition, err error) {
	defer runtime.KeepAlive(t)
	text, err := readText(func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, e **C.neap_error) C.neap_status {
		return C.neap_table_definition(t.ptr, buffer, capacity, n, e)
	})
	if err == nil {
		err = json.Unmarshal([]byte(text), &definition)
	}
	return definition, err
}

// Count returns the number of rows in a sub-index, or with "" in the table, in constant time. A row
// that is due counts until it is removed, which [Table.Expire] does at once.
func (t *Table) Count(index string) (int64, error) {
	defer runtime.KeepAlive(t)
	cIndex, err := indexName(index)
	if err != nil {
		return 0, err
	}
	var count C.uint64_t
	var e *C.neap_error
	err = check(C.neap_table_count(t.ptr, cIndex, &count, &e), &e)
	return int64(count), err
}

func indexName(index string) (*C.char, error) {
	if index == "" {
		return nil, nil
	}
	return cString(index)
}

// withName makes a call on the thing called name.
func withName(what, name string, call func(*C.char, **C.neap_error) C.neap_status) error {
	cName, err := cString(name)
	if err != nil {
		return err
	}
	var e *C.neap_error
	return named(check(call(cName, &e), &e), what, name)
}

func marshal(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, errorf(ErrInvalid, "%v", err)
	}
	return text, nil
}
