package neap

// #include <neap.h>
import "C"

import (
	"errors"
	"fmt"
)

// The kinds of failure, to test for with [errors.Is]. The message of an error names its cause.
var (
	// ErrNotFound means that the key, row, space, table, consumer, subscriber or database is not there.
	ErrNotFound = errors.New("neap: not found")
	// ErrConflict means that a condition of a commit does not hold, and nothing was changed.
	ErrConflict = errors.New("neap: conflict")
	// ErrInvalid means that the call was refused as it stands, and changed nothing.
	ErrInvalid = errors.New("neap: invalid argument")
	// ErrClosed means that the handle, or its database, has been closed.
	ErrClosed = errors.New("neap: closed")
	// ErrLocked means that the database is open elsewhere, in this process or another.
	ErrLocked = errors.New("neap: database is locked")
	// ErrReadOnly means that the call would write to a read-only database or a backup.
	ErrReadOnly = errors.New("neap: read-only")
	// ErrNoSpace means that the disk or a quota is exhausted. The call may be retried.
	ErrNoSpace = errors.New("neap: no space left")
	// ErrIO means that the operating system reported another failure.
	ErrIO = errors.New("neap: I/O error")
	// ErrCorrupt means that stored data is damaged.
	ErrCorrupt = errors.New("neap: data is damaged")
	// ErrUnsupported means that the database's format, or the library's version, does not suit.
	ErrUnsupported = errors.New("neap: unsupported version")
	// ErrInternal means a fault in Neap. The database takes no more writes until it is reopened.
	ErrInternal = errors.New("neap: internal error")
	// ErrSpaceDropped means that the key space or table has been dropped.
	ErrSpaceDropped = errors.New("neap: space was dropped")
	// ErrFellBehind means that what a feed or a shipper would give next is no longer in the log.
	ErrFellBehind = errors.New("neap: feed fell behind")
	// ErrCancelled means that a long call was stopped, by its context or by a panic in its
	// [ProgressFunc].
	ErrCancelled = errors.New("neap: cancelled")
	// ErrOutcomeUnknown means that backups did not confirm the write in time. It may yet take effect,
	// or never.
	ErrOutcomeUnknown = errors.New("neap: outcome unknown")
	// ErrSuperseded means that the primary's epoch is over: a later one has begun.
	ErrSuperseded = errors.New("neap: superseded")
	// ErrDiverged means that the backup holds commits that the primary lacks, and that cannot be
	// taken back.
	ErrDiverged = errors.New("neap: replicas have diverged")
)

var kinds = map[C.neap_status]error{
	C.NEAP_CONFLICT:         ErrConflict,
	C.NEAP_INVALID_ARGUMENT: ErrInvalid,
	C.NEAP_CLOSED:           ErrClosed,
	C.NEAP_LOCKED:           ErrLocked,
	C.NEAP_READ_ONLY:        ErrReadOnly,
	C.NEAP_NO_SPACE:         ErrNoSpace,
	C.NEAP_IO:               ErrIO,
	C.NEAP_CORRUPT:          ErrCorrupt,
	C.NEAP_UNSUPPORTED:      ErrUnsupported,
	C.NEAP_INTERNAL:         ErrInternal,
	C.NEAP_SPACE_DROPPED:    ErrSpaceDropped,
	C.NEAP_FELL_BEHIND:      ErrFellBehind,
	C.NEAP_CANCELLED:        ErrCancelled,
	C.NEAP_OUTCOME_UNKNOWN:  ErrOutcomeUnknown,
	C.NEAP_SUPERSEDED:       ErrSuperseded,
	C.NEAP_DIVERGED:         ErrDiverged,
}

// A failure is one of the kinds, in words that name its cause.
type failure struct {
	kind    error
	message string
}

func (f *failure) Error() string { return "neap: " + f.message }
func (f *failure) Unwrap() error { return f.kind }

func errorf(kind error, format string, args ...any) error {
	return &failure{kind, fmt.Sprintf(format, args...)}
}

// check turns the outcome of a call into an error, and frees *e.
func check(status C.neap_status, e **C.neap_error) error {
	if status == C.NEAP_OK {
		return nil
	}
	return failed(status, *e)
}

func failed(status C.neap_status, e *C.neap_error) error {
	switch {
	case status == C.NEAP_NOT_FOUND:
		return ErrNotFound
	case e == nil:
		return kindOf(status)
	}
	defer C.neap_error_free(e)
	return &failure{kindOf(C.neap_error_status(e)), C.GoString(C.neap_error_message(e))}
}

func kindOf(status C.neap_status) error {
	if kind, ok := kinds[status]; ok {
		return kind
	}
	return errors.New("neap: " + C.GoString(C.neap_status_name(C.int32_t(status))))
}

// succeeded is for a question to which the error no is an answer.
func succeeded(err, no error) (bool, error) {
	if err == no {
		return false, nil
	}
	return err == nil, err
}
