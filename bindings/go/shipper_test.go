package neap

import (
	"context"
	"runtime"
	"testing"
	"time"
)

// openPair opens the primary of epoch 1, and a shipper from it to an empty backup.
func openPair(t *testing.T, replication Replication) (primary, backup *DB, shipper *Shipper) {
	options := &Options{Durability: Buffered, Replication: replication, ConfirmTimeout: time.Hour}
	primary, backup = must(Open(t.TempDir(), options)), must(Open(t.TempDir(), options))
	must(primary.Promote(1))
	shipper = must(primary.Ship(must(backup.Position())))
	t.Cleanup(func() {
		shipper.Close()
		primary.Close()
		backup.Close()
	})
	return primary, backup, shipper
}

func TestAWriteWaitsForTheTransport(t *testing.T) {
	primary, backup, shipper := openPair(t, ReplicationSync)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		for shipment, err := range shipper.All(ctx) {
			if err == nil {
				err = primary.Confirm(1, must(backup.Apply(shipment)))
			}
			if err != nil {
				result <- err
				return
			}
		}
	}()
	s := must(primary.Space("s", nil))
	for i := range 20 {
		ok(t, s.Put(key(i), nil))
		equal(t, must(backup.Replica()).Sequence, uint64(i)+2)
	}
	cancel()
	wantErr(t, <-result, context.Canceled)
}

func TestAWaitForAShipmentCanBeEnded(t *testing.T) {
	for _, by := range []string{"the context", "a demotion", "the shipper's close", "the database's close"} {
		t.Run(by, func(t *testing.T) {
			primary, _, shipper := openPair(t, ReplicationSync)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			must(shipper.AppendNext(ctx, nil))
			result := make(chan error)
			go func() { result <- errOf(shipper.AppendNext(ctx, nil)) }()
			for shipper.latch.state.Load() == 0 {
				runtime.Gosched()
			}

			switch by {
			case "the context":
				cancel()
				wantErr(t, <-result, context.Canceled)
			case "a demotion":
				ok(t, primary.Demote())
				wantErr(t, <-result, ErrSuperseded)
			case "the shipper's close":
				ok(t, shipper.Close())
				wantErr(t, <-result, ErrClosed)
			default:
				ok(t, primary.Close())
				wantErr(t, <-result, ErrClosed)
			}
		})
	}
}

func TestShipmentsAreAppendedWithoutAllocating(t *testing.T) {
	primary, backup, shipper := openPair(t, ReplicationAsync)
	s := must(primary.Space("s", nil))
	k, shipments := key(0), make([]byte, 0, 1<<16)
	equal(t, testing.AllocsPerRun(9, func() {
		ok(t, s.Put(k, k))
		shipments = must(shipper.AppendNext(t.Context(), shipments))
	}), 0)
	equal(t, must(backup.Apply(shipments)), 11)
}
