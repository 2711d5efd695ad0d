package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	neap "github.com/neap-db/neap/bindings/go"
)

func init() {
	define(map[string]command{
		"version":    func(c *call) error { return c.result(neap.Version(), nil) },
		"free":       free,
		"resources":  making(func(c *call) (*neap.Resources, error) { return neap.NewResources(c.number()) }),
		"open":       making(open),
		"close":      func(c *call) error { return closeAgain(c.db()) },
		"sync":       func(c *call) error { return c.db().Sync() },
		"checkpoint": func(c *call) error { return c.db().Checkpoint() },
		"settle":     func(c *call) error { return c.db().Settle() },
		"reclaim":    func(c *call) error { return c.db().Reclaim() },
		"metrics":    func(c *call) error { return c.result(c.db().Metrics()) },
		"samples":    samples,
		"db-usage":   func(c *call) error { return c.result(c.db().Usage()) },
		"events":     events.drain,

		"space": making(openSpace),
		"name":  func(c *call) error { return c.result(c.view().Name(), nil) },
		"spaces": func(c *call) error {
			names, err := c.db().Spaces()
			giveEach(c, names)
			return err
		},
		"drop":               func(c *call) error { return c.db().DropSpace(c.text()) },
		"options":            onSpace(func(c *call, s *neap.Space) error { return c.result(s.Options()) }),
		"clear":              onSpace(func(_ *call, s *neap.Space) error { return s.Clear() }),
		"space-usage":        onSpace(func(c *call, s *neap.Space) error { return c.result(s.Usage()) }),
		"set-merge-operator": onSpace(func(_ *call, s *neap.Space) error { return s.SetMergeFunc(join) }),
		"set-filter":         onSpace(func(_ *call, s *neap.Space) error { return s.SetFilter(isStale) }),
		"remove-filter":      onSpace(func(_ *call, s *neap.Space) error { return s.SetFilter(nil) }),
	})
}

// closeAgain allows a second close, as the suite does.
func closeAgain(h io.Closer) error {
	if err := h.Close(); !errors.Is(err, neap.ErrClosed) {
		return err
	}
	return nil
}

func samples(c *call) error {
	all, err := c.db().Samples()
	name := c.text()
	for _, sample := range all {
		if sample.Name == name {
			for _, label := range slices.Sorted(maps.Keys(sample.Labels)) {
				c.give(label, sample.Labels[label])
			}
			c.give(uint64(sample.Value))
		}
	}
	return err
}

func free(c *call) error {
	name := c.text()
	if h, ok := choose(handles, name).(io.Closer); ok {
		_ = h.Close() // As in C, freeing reports nothing.
	}
	delete(handles, name)
	return nil
}

// setOptions takes the remaining arguments as NAME=VALUE.
func (c *call) setOptions(setters map[string]func(value string)) {
	for c.more() {
		name, value, _ := strings.Cut(c.text(), "=")
		choose(setters, name)(value)
	}
}

func open(c *call) (*neap.DB, error) {
	path := c.text()
	var o neap.Options
	c.setOptions(map[string]func(string){
		"create":         func(v string) { o.MustExist = v == "false" },
		"read_only":      func(v string) { o.ReadOnly = v == "true" },
		"durability":     func(v string) { o.Durability = durability(v) },
		"read_mode":      func(v string) { o.Pread = v == "pread" },
		"memory_budget":  func(v string) { o.MemoryBudget = number(v, "B") },
		"feed_retention": func(v string) { o.FeedRetention = number(v, "B") },
		"resources":      func(v string) { o.Resources = handles[v].(*neap.Resources) },
		"events":         func(string) { o.Logger = slog.New(events) },
		"replication": func(v string) {
			o.Replication = byName(v, neap.ReplicationOff, neap.ReplicationSync, neap.ReplicationAsync)
		},
		"confirm_timeout": func(v string) {
			o.ConfirmTimeout = cmp.Or(time.Duration(number(v, "ms"))*time.Millisecond, neap.NoWait)
		},
	})
	return neap.Open(path, &o)
}

func openSpace(c *call) (*neap.Space, error) {
	db, name := c.db(), c.text()
	var o neap.SpaceOptions
	c.setOptions(map[string]func(string){
		"create":      func(v string) { o.MustExist = v == "false" },
		"compression": func(v string) { o.Compression = byName(v, neap.Uncompressed, neap.LZ4) },
		"ttl": func(v string) {
			if o.TTL = neap.NoTTL; v != "none" {
				o.TTL = time.Duration(number(v, "ms")) * time.Millisecond
			}
		},
		"keep_newest": func(v string) {
			o.KeepNewest = neap.KeepAll
			if count, length, ok := strings.Cut(v, ":"); ok {
				o.KeepNewest = neap.KeepNewest{Count: int(number(count, "")), PrefixLen: int(number(length, ""))}
			}
		},
	})
	return db.Space(name, &o)
}

func join(key, value, operand []byte) ([]byte, error) {
	switch {
	case len(operand) == 0:
		return nil, errors.New("the operand is empty")
	case value == nil:
		return append(append(key, ':'), operand...), nil
	}
	return append(append(value, ','), operand...), nil
}

func isStale(key []byte, value func() ([]byte, error)) (bool, error) {
	if string(key) == "old" {
		return true, nil
	}
	v, err := value()
	return string(v) == "stale", err
}

var events = &eventList{Handler: slog.DiscardHandler}

type eventList struct {
	slog.Handler
	mu    sync.Mutex
	words []string
}

func (l *eventList) Enabled(context.Context, slog.Level) bool { return true }

func (l *eventList) Handle(_ context.Context, r slog.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.words = append(l.words, strings.ToLower(r.Level.String()), r.Message)
	return nil
}

func (l *eventList) drain(c *call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	giveEach(c, l.words)
	l.words = nil
	return nil
}
