package neap

// #include "callback.h"
import "C"

import (
	"context"
	"errors"
	"runtime"
)

// Verify checks every checksum in the database, and its index against its log, while writes go on.
// If anything is wrong it returns [ErrCorrupt], whose message lists a problem on each line.
func (db *DB) Verify(ctx context.Context, progress ProgressFunc) error {
	defer runtime.KeepAlive(db)
	return watched(ctx, progress, func(context C.uintptr_t, e **C.neap_error) C.neap_status {
		return C.neapgo_verify(db.ptr, context, e)
	})
}

// BackupOptions says how to make a backup. The zero value gives the defaults.
type BackupOptions struct {
	// NoLinks copies every file. Otherwise, on the same file system, files that never change are
	// hard links: that is quick and takes no room, but damage to such a file hits both.
	NoLinks bool
	// Progress hears how far the backup has come.
	Progress ProgressFunc
}

// Backup makes the directory path a durable copy of the database as it is now, while writes go on,
// and returns the number of the last commit in it. The options may be nil.
//
// The directory must be missing, empty, or an earlier backup of this database that has not been
// written to. That is brought up to date, and stays whole if the call fails. A first backup that
// fails cannot be opened, and may be made again.
func (db *DB) Backup(ctx context.Context, path string, options *BackupOptions) (sequence uint64, err error) {
	defer runtime.KeepAlive(db)
	cPath, err := cString(path)
	if err != nil {
		return 0, err
	}
	if options == nil {
		options = new(BackupOptions)
	}
	var flags C.uint32_t
	if options.NoLinks {
		flags = C.NEAP_BACKUP_NO_LINKS
	}
	var last C.uint64_t
	err = watched(ctx, options.Progress, func(context C.uintptr_t, e **C.neap_error) C.neap_status {
		return C.neapgo_backup(db.ptr, cPath, flags, context, &last, e)
	})
	return uint64(last), err
}

// A Finding is something that [Repair] could not save. What its Loss does not use is empty.
type Finding struct {
	Loss     Loss
	Space    string
	Key      []byte
	Range    Range
	Consumer string
	Message  string // all of that and its cause, in one line
}

func (f Finding) String() string { return f.Message }

// Loss is the kind of a [Finding]. Later versions add kinds.
type Loss uint32

const (
	// LossKey says that the value of Key in Space could not be read, so the key is absent.
	LossKey Loss = C.NEAP_LOSS_KEY
	// LossRange says that any key in Range of Space may be missing, have an older value, or be back
	// though it was deleted.
	LossRange Loss = C.NEAP_LOSS_RANGE
	// LossCommits says that commits are missing, so the same holds for any key and any space.
	LossCommits Loss = C.NEAP_LOSS_COMMITS
	// LossConsumer says that Consumer is gone, as commits are numbered anew.
	LossConsumer Loss = C.NEAP_LOSS_CONSUMER
)

func (l Loss) String() string { return enumName(l, "none", "key", "range", "commits", "consumer") }

// Repair copies all that can be read of the database in path to a new one in destination, which
// must be missing or empty. Nothing in path is changed, and no writer may have it open. If there
// are no findings, the new database holds exactly what the old one did.
//
// Until it has finished, destination cannot be opened, and another repair into it starts again.
func Repair(ctx context.Context, path, destination string, progress ProgressFunc) ([]Finding, error) {
	from, fromErr := cString(path)
	to, toErr := cString(destination)
	if err := errors.Join(errVersion, fromErr, toErr); err != nil {
		return nil, err
	}
	var report *C.neap_report
	err := watched(ctx, progress, func(context C.uintptr_t, e **C.neap_error) C.neap_status {
		return C.neapgo_repair(from, to, context, &report, e)
	})
	defer C.neap_report_free(report)
	if err == ErrNotFound {
		return nil, noDatabase(path)
	}
	var findings []Finding
	var f C.neap_finding
	for report != nil && C.neap_report_finding(report, size(findings), &f, nil) == C.NEAP_OK {
		findings = append(findings, findingOf(f))
	}
	return findings, err
}

func findingOf(f C.neap_finding) Finding {
	finding := Finding{Loss: Loss(f.kind), Space: string(copyOf(f.space)), Message: C.GoString(f.message)}
	switch lower := copyOf(f.lower); finding.Loss {
	case LossKey:
		finding.Key = lower
	case LossRange:
		finding.Range = Range{Lower: lower, Upper: copyOf(f.upper)}
	case LossConsumer:
		finding.Consumer = string(lower)
	}
	return finding
}
