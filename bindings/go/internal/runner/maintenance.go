package main

import (
	"context"
	"math"

	neap "github.com/neap-db/neap/bindings/go"
)

// reports holds what the last long call has told its ProgressFunc.
var reports []int64

func init() {
	define(map[string]command{
		"verify": func(c *call) error {
			db := c.db()
			return c.watch(func(ctx context.Context, o *neap.BackupOptions) error { return db.Verify(ctx, o.Progress) })
		},
		"backup": func(c *call) error {
			db, path := c.db(), c.text()
			return c.watch(func(ctx context.Context, o *neap.BackupOptions) error {
				return c.result(db.Backup(ctx, path, o))
			})
		},
		"repair": func(c *call) error {
			path, destination := c.text(), c.text()
			return c.watch(func(ctx context.Context, o *neap.BackupOptions) error {
				findings, err := neap.Repair(ctx, path, destination, o.Progress)
				for _, f := range findings {
					lower := string(f.Key) + string(f.Range.Lower) + f.Consumer
					c.give(f.Loss, f.Space, lower, string(f.Range.Upper), f.Message)
				}
				return err
			})
		},
		"progress": func(c *call) error {
			giveEach(c, reports)
			return nil
		},
	})
}

// watch makes a long call, with the remaining arguments as its options.
func (c *call) watch(run func(context.Context, *neap.BackupOptions) error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var o neap.BackupOptions
	var cancelAt int64 = math.MaxInt64
	note := func(done, total int64) {
		if reports = append(reports, done, total); done >= cancelAt {
			cancel()
		}
	}
	c.setOptions(map[string]func(string){
		"links":     func(v string) { o.NoLinks = v == "false" },
		"progress":  func(string) { o.Progress = note },
		"cancel_at": func(v string) { cancelAt = number(v, "") },
	})
	reports = nil
	return run(ctx, &o)
}
