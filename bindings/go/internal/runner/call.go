package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	neap "github.com/neap-db/neap/bindings/go"
)

// A call is the arguments that a command has yet to take, and its results so far. Nil is absent.
type call struct{ args, results [][]byte }

var handles = map[string]any{}

func (c *call) more() bool { return len(c.args) > 0 }

func (c *call) bytes() []byte {
	arg := c.args[0]
	c.args = c.args[1:]
	return arg
}

func (c *call) text() string { return string(c.bytes()) }

func (c *call) number() int64 { return number(c.text(), "") }

func number(text, unit string) int64 {
	n, err := strconv.ParseInt(strings.TrimSuffix(text, unit), 10, 64)
	must(err)
	return n
}

func handle[T any](c *call) T { return choose(handles, c.text()).(T) }

func (c *call) db() *neap.DB { return handle[*neap.DB](c) }

func (c *call) view() *neap.View {
	h := handle[any](c)
	if space, ok := h.(*neap.Space); ok {
		return &space.View
	}
	return h.(*neap.View)
}

// onSpace is for a command that takes a space next. The compiler keeps a view out of those.
func onSpace(run func(c *call, space *neap.Space) error) command {
	return func(c *call) error {
		space, ok := handle[any](c).(*neap.Space)
		if !ok {
			return neap.ErrReadOnly
		}
		return run(c, space)
	}
}

// onBoth is for a command that takes a batch, a transaction or a snapshot, and then a space.
func onBoth[T any](run func(c *call, first T, space *neap.Space) error) command {
	return func(c *call) error {
		first := handle[T](c)
		return onSpace(func(c *call, space *neap.Space) error { return run(c, first, space) })(c)
	}
}

// making is for a command that makes a handle.
func making[T any](open func(c *call) (T, error)) command {
	return func(c *call) error {
		name := c.text()
		h, err := open(c)
		if err == nil {
			handles[name] = h
		}
		return err
	}
}

func (c *call) expiry() neap.Expiry {
	switch kind, ms, _ := strings.Cut(c.text(), ":"); kind {
	case "after":
		return neap.After(time.Duration(number(ms, "")) * time.Millisecond)
	case "at":
		return neap.At(time.UnixMilli(number(ms, "")))
	}
	return neap.Never()
}

func byName[T fmt.Stringer](word string, values ...T) T {
	choices := map[string]T{}
	for _, value := range values {
		choices[value.String()] = value
	}
	return choose(choices, word)
}

func (c *call) op() neap.MergeOp {
	return byName(c.text(), neap.MergeAdd, neap.MergeMax, neap.MergeAppend, neap.MergeCustom)
}

func durability(word string) neap.Durability { return byName(word, neap.Synced, neap.Buffered) }

// give adds results, each in the suite's spelling.
func (c *call) give(results ...any) {
	for _, result := range results {
		switch r := result.(type) {
		case nil:
			c.results = append(c.results, nil)
		case []byte:
			c.results = append(c.results, r)
		case [][]byte:
			c.results = append(c.results, r...)
		case json.RawMessage:
			c.results = append(c.results, r)
		case neap.Upserted:
			c.give(r.Old, r.New)
		case neap.Usage:
			c.give(r.Live, r.Dead, r.Held, r.Reserved)
		case neap.Entry:
			r = r.Clone()
			c.give(r.Key, r.Value)
		case neap.Change:
			c.give(r.Kind, r.Space, r.Key, r.Value, detail(r))
		case neap.Expiry:
			c.give(spellExpiry(r))
		default:
			c.give(fmt.Append([]byte{}, r))
		}
	}
}

func spellExpiry(x neap.Expiry) string {
	if t, ok := x.Time(); ok {
		return fmt.Sprint("at:", t.UnixMilli())
	}
	if d, ok := x.Duration(); ok {
		return fmt.Sprint("after:", d.Milliseconds())
	}
	return x.String()
}

func detail(change neap.Change) any {
	switch change.Kind {
	case neap.ChangePut, neap.ChangeExpired:
		return change.Expiry
	case neap.ChangeMerge:
		return change.Op
	}
	return nil
}

func (c *call) result(result any, err error) error {
	c.give(result)
	return err
}

// found is result, with absent for a key that is not there.
func (c *call) found(result any, err error) error {
	if errors.Is(err, neap.ErrNotFound) {
		return c.result(nil, nil)
	}
	return c.result(result, err)
}

func giveEach[T any](c *call, results []T) {
	for _, result := range results {
		c.give(result)
	}
}
