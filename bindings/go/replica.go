package neap

// #include <neap.h>
import "C"

import (
	"runtime"
	"unsafe"
)

// MaxEpoch is the greatest epoch that [DB.Promote] takes.
const MaxEpoch = C.NEAP_MAX_EPOCH

// A Role is what a database is to the others.
type Role uint32

const (
	// RoleAlone is that of a database that was opened without [Options.Replication], or read-only.
	RoleAlone Role = C.NEAP_ROLE_ALONE
	// RolePrimary takes writes, and ships them.
	RolePrimary Role = C.NEAP_ROLE_PRIMARY
	// RoleBackup takes only what a primary ships.
	RoleBackup Role = C.NEAP_ROLE_BACKUP
)

func (r Role) String() string { return enumName(r, "alone", "primary", "backup") }

// Replica is where a database stands in replication.
type Replica struct {
	Role      Role
	Database  uint64 // what all replicas of one database have in common
	Node      uint64 // what tells it from the others
	Epoch     uint64 // the latest that it has led or followed, or 0
	HasLed    bool   // whether it was the primary of that epoch
	Sequence  uint64 // the last commit in its log
	Confirmed uint64 // the last commit that its readers see
}

// Replica returns where the database stands.
func (db *DB) Replica() (Replica, error) {
	defer runtime.KeepAlive(db)
	var r C.neap_replica
	var e *C.neap_error
	err := check(C.neap_replica_state(db.ptr, &r, C.sizeof_neap_replica, &e), &e)
	return Replica{
		Role:      Role(r.role),
		Database:  uint64(r.database),
		Node:      uint64(r.node),
		Epoch:     uint64(r.epoch),
		HasLed:    r.flags&C.NEAP_REPLICA_HAS_LED != 0,
		Sequence:  uint64(r.sequence),
		Confirmed: uint64(r.confirmed),
	}, err
}

// Promote makes the database the primary of an epoch, which it returns. With 0, that is the one
// that it has led already, or else the next. No two databases may lead the same epoch, and one that
// is over is [ErrSuperseded].
//
// Its log may end in commits that the last primary acknowledged, but that it has not heard were
// confirmed. Writes wait until they are. So does [DB.Sync]: call that before you serve reads.
func (db *DB) Promote(epoch uint64) (uint64, error) {
	defer runtime.KeepAlive(db)
	var led C.uint64_t
	var e *C.neap_error
	err := check(C.neap_replica_promote(db.ptr, C.uint64_t(epoch), &led, &e), &e)
	return uint64(led), err
}

// Demote makes the database a backup. Writes that wait to be confirmed return [ErrOutcomeUnknown],
// and its shippers [ErrSuperseded].
func (db *DB) Demote() error {
	defer runtime.KeepAlive(db)
	var e *C.neap_error
	return check(C.neap_replica_demote(db.ptr, &e), &e)
}

// Position returns what a backup sends its primary, for [DB.Ship]. It is under 1 KiB.
func (db *DB) Position() ([]byte, error) {
	defer runtime.KeepAlive(db)
	position, err := readText(func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, e **C.neap_error) C.neap_status {
		return C.neap_replica_position(db.ptr, buffer, capacity, n, e)
	})
	if err != nil {
		return nil, err
	}
	return []byte(position), nil
}

// Apply has a backup take any number of whole shipments, laid end to end, and returns its last
// commit, which is durable. What it has already is skipped, so a shipment may come twice. If one
// fails, those before it stay applied.
//
// One that is damaged, leaves a gap or is of another database is [ErrInvalid], and one from an
// epoch that is over is [ErrSuperseded]. Commits that a new primary lacks are first set aside, in a
// file in the database's directory; if readers have seen any of them, the error is [ErrDiverged].
func (db *DB) Apply(shipments []byte) (uint64, error) {
	defer runtime.KeepAlive(db)
	var sequence C.uint64_t
	var e *C.neap_error
	err := check(C.neap_replica_apply(db.ptr, unsafe.Pointer(&first(shipments).byte), size(shipments), &sequence, &e), &e)
	return uint64(sequence), err
}

// Confirm tells the primary of epoch that enough backups have every commit up to sequence: their
// writes return, and readers see them. Count only what [DB.Apply] has returned for a shipment of
// that epoch. If the database is not that primary, the error is [ErrSuperseded].
func (db *DB) Confirm(epoch, sequence uint64) error {
	defer runtime.KeepAlive(db)
	var e *C.neap_error
	return check(C.neap_replica_confirm(db.ptr, C.uint64_t(epoch), C.uint64_t(sequence), &e), &e)
}
