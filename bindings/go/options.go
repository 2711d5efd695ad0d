package neap

// #include <neap.h>
import "C"

import (
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"time"
)

// Options says how to open a database. The zero value gives the defaults.
type Options struct {
	// MustExist makes a missing database [ErrNotFound], rather than a new one.
	MustExist bool
	// ReadOnly leaves everything on disk as it is.
	ReadOnly bool
	// Durability is that of writes that do not choose their own. The default is [Synced].
	Durability Durability
	// MemoryBudget is the most heap for the engine to use, in bytes. The default is 256 MiB.
	MemoryBudget int64
	// Resources shares a budget and threads with other databases, in place of MemoryBudget.
	Resources *Resources
	// FeedRetention is the most log to keep for a feed that lags, in bytes. The default is 4 GiB.
	FeedRetention int64
	// Pread makes reads slower, but a media error [ErrIO] rather than SIGBUS.
	Pread bool
	// Replication makes the database open as a backup, until [DB.Promote].
	Replication Replication
	// ConfirmTimeout is how long a primary's write waits to be confirmed before it returns
	// [ErrOutcomeUnknown], or [NoWait]. The default is 5 seconds.
	ConfirmTimeout time.Duration
	// Logger hears of background errors and notable events, on any thread.
	Logger *slog.Logger
}

// Durability says how safe a write is when it returns. The zero value leaves it to the default.
type Durability uint32

const (
	// Synced writes are on disk.
	Synced Durability = C.NEAP_COMMIT_SYNCED
	// Buffered writes survive the death of the process, and are on disk within a second.
	Buffered Durability = C.NEAP_COMMIT_BUFFERED
)

func (d Durability) String() string {
	return enumName(d, "default", "synced", "buffered")
}

// Replication says whether a database takes part in replication.
type Replication uint32

const (
	// ReplicationOff leaves it alone.
	ReplicationOff Replication = iota
	// ReplicationSync has a primary's write return, and be read, only once it has been confirmed.
	ReplicationSync
	// ReplicationAsync does not wait for backups, so a failover may lose the last writes.
	ReplicationAsync
)

func (r Replication) String() string { return enumName(r, "off", "sync", "async") }

// NoWait is the [Options.ConfirmTimeout] of writes that give up at once.
const NoWait time.Duration = -1

// SpaceOptions says how to open a space. All but MustExist are stored with the space: a field that
// is set replaces what is stored, and a zero one keeps it.
type SpaceOptions struct {
	// MustExist makes a missing space [ErrNotFound], rather than a new one.
	MustExist bool
	// TTL is how long later writes live unless they say otherwise, or [NoTTL].
	TTL time.Duration
	// Compression applies to later writes.
	Compression Compression
	// KeepNewest drops old versions in the background, unless it is [KeepAll].
	KeepNewest KeepNewest
}

// NoTTL removes the TTL that is stored with a space.
const NoTTL time.Duration = -1

// Compression says how a space stores its values.
type Compression uint32

const (
	// Uncompressed is what a new space has.
	Uncompressed Compression = iota + 1
	// LZ4 compresses the values of over 128 bytes that shrink.
	LZ4
)

func (c Compression) String() string { return enumName(c, "unchanged", "none", "lz4") }

// KeepNewest keeps, of the keys that share their first PrefixLen bytes, the Count greatest.
type KeepNewest struct{ Count, PrefixLen int }

// KeepAll removes the [KeepNewest] that is stored with a space.
var KeepAll = KeepNewest{Count: -1}

func (k KeepNewest) String() string {
	if k == KeepAll {
		return "all"
	}
	return fmt.Sprintf("%d:%d", k.Count, k.PrefixLen)
}

// settings builds the text that C takes. The library judges the values, in its own messages.
type settings []string

func (s *settings) add(given bool, format string, args ...any) {
	if given {
		*s = append(*s, fmt.Sprintf(format, args...))
	}
}

func (o *Options) text() string {
	var s settings
	s.add(o.MustExist, "create=false")
	s.add(o.ReadOnly, "read_only=true")
	s.add(o.Durability != 0, "durability=%v", o.Durability)
	s.add(o.MemoryBudget != 0, "memory_budget=%dB", o.MemoryBudget)
	s.add(o.FeedRetention != 0, "feed_retention=%dB", o.FeedRetention)
	s.add(o.Pread, "read_mode=pread")
	s.add(o.Replication != 0, "replication=%v", o.Replication)
	s.add(o.ConfirmTimeout < NoWait, "confirm_timeout=%v", o.ConfirmTimeout)
	s.add(o.ConfirmTimeout == NoWait || o.ConfirmTimeout > 0, "confirm_timeout=%dms", wholeMillis(o.ConfirmTimeout))
	return strings.Join(s, ",")
}

func (o *SpaceOptions) text() string {
	if o == nil {
		return ""
	}
	var s settings
	s.add(o.MustExist, "create=false")
	s.add(o.TTL == NoTTL, "ttl=none")
	s.add(o.TTL < NoTTL, "ttl=%v", o.TTL)
	s.add(o.TTL > 0, "ttl=%dms", wholeMillis(o.TTL))
	s.add(o.Compression != 0, "compression=%v", o.Compression)
	s.add(o.KeepNewest != KeepNewest{}, "keep_newest=%v", o.KeepNewest)
	return strings.Join(s, ",")
}

func enumName[E ~uint32](value E, names ...string) string {
	if value < E(len(names)) {
		return names[value]
	}
	return fmt.Sprintf("%T(%d)", value, uint32(value))
}

// Resources is one memory budget and one set of background threads, for any number of databases.
// The threads start and end with the databases, so it needs no closing.
type Resources struct {
	ptr    *C.neap_resources
	origin *Resources // has the cleanup that frees ptr, so a copy must keep it reachable
}

// NewResources makes resources for databases that together use at most memoryBudget bytes of heap.
func NewResources(memoryBudget int64) (*Resources, error) {
	if errVersion != nil {
		return nil, errVersion
	}
	var ptr *C.neap_resources
	var e *C.neap_error
	if err := check(C.neap_resources_new(C.size_t(max(memoryBudget, 0)), &ptr, &e), &e); err != nil {
		return nil, err
	}
	r := &Resources{ptr: ptr}
	r.origin = r
	runtime.AddCleanup(r, func(ptr *C.neap_resources) { C.neap_resources_free(ptr) }, ptr)
	return r, nil
}

func (r *Resources) addTo(config *C.neap_config) error {
	defer runtime.KeepAlive(r)
	var e *C.neap_error
	return check(C.neap_config_set_resources(config, r.ptr, &e), &e)
}
