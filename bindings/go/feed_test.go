package neap

import (
	"context"
	"runtime"
	"testing"
)

func TestAWaitForAChangeCanBeEnded(t *testing.T) {
	for _, by := range []string{"a change", "the context", "the feed's close", "the database's close"} {
		t.Run(by, func(t *testing.T) {
			db, s := openSpace(t)
			feed := must(db.Consumer("c"))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			result := make(chan error)
			go func() { result <- errOf(feed.Next(ctx)) }()
			for feed.latch.state.Load() == 0 {
				runtime.Gosched()
			}
			ok(t, feed.Acknowledge(feed.Position()))

			switch by {
			case "a change":
				fill(t, s, 1)
				ok(t, <-result)
			case "the context":
				cancel()
				wantErr(t, <-result, context.Canceled)
			case "the feed's close":
				ok(t, feed.Close())
				wantErr(t, <-result, ErrClosed)
			default:
				ok(t, db.Close())
				wantErr(t, <-result, ErrClosed)
			}
		})
	}
}

func TestThePositionIsThatOfWhatWasGiven(t *testing.T) {
	db, s := openSpace(t)
	feed := must(db.Consumer("c"))
	start, b := feed.Position(), NewBatch()
	ok(t, b.Put(s, key(0), nil))
	ok(t, b.Put(s, key(1), nil))
	first, second, third := must(db.Commit(b)), must(db.Commit(b)), must(db.Commit(b))
	ok(t, db.Sync())

	for _, want := range []uint64{start, first, first} {
		for _, err := range feed.All(t.Context()) {
			ok(t, err)
			break
		}
		equal(t, feed.Position(), want)
	}
	ok(t, feed.Acknowledge(second))
	equal(t, feed.Position(), second)
	equal(t, must(feed.Next(t.Context())).Sequence, third)
}

func TestAFeedsBytesAreTheCallers(t *testing.T) {
	db, s := openSpace(t)
	feed := must(db.Consumer("c"))
	var entries []FeedEntry
	for i := range 3 {
		ok(t, s.Put(key(i), key(i)))
		entries = append(entries, must(feed.Next(t.Context())))
	}
	for i, entry := range entries {
		equal(t, string(entry.Value), string(key(i)))
	}
}
