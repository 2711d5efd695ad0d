package main

import (
	"context"
	"time"

	neap "github.com/neap-db/neap/bindings/go"
)

func init() {
	define(map[string]command{
		"feed":            making(func(c *call) (*neap.Feed, error) { return c.db().Feed(uint64(c.number())) }),
		"consumer":        making(func(c *call) (*neap.Feed, error) { return c.db().Consumer(c.text()) }),
		"read":            readFeed,
		"position":        func(c *call) error { return c.result(handle[*neap.Feed](c).Position(), nil) },
		"acknowledge":     func(c *call) error { return handle[*neap.Feed](c).Acknowledge(uint64(c.number())) },
		"consumers":       func(c *call) error { return c.positions(c.db().Consumers()) },
		"remove-consumer": func(c *call) error { return c.db().RemoveConsumer(c.text()) },
	})
}

func readFeed(c *call) error {
	feed, count, timeout := handle[*neap.Feed](c), c.number(), time.Duration(c.number())*time.Millisecond
	for range count {
		entry, err := nextWithin(feed, timeout)
		if err != nil {
			return err
		}
		c.give(entry.Sequence, entry.Change, map[bool]string{true: "end", false: "more"}[entry.EndsCommit])
	}
	return nil
}

func nextWithin(feed *neap.Feed, timeout time.Duration) (neap.FeedEntry, error) {
	if entry, ok, err := feed.TryNext(); ok || err != nil {
		return entry, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return feed.Next(ctx)
}
