package neap

// #include <neap.h>
import "C"

// A Change is one change in a [Batch] or from a [Feed]. What its kind does not use is zero or empty.
type Change struct {
	Kind   ChangeKind
	Space  string
	Key    []byte
	Value  []byte
	Expiry Expiry
	Op     MergeOp
}

// ChangeKind says what a [Change] does. Later versions add kinds.
type ChangeKind uint32

const (
	// ChangePut sets Key to Value until Expiry.
	ChangePut ChangeKind = C.NEAP_CHANGE_PUT
	// ChangeDelete removes Key.
	ChangeDelete ChangeKind = C.NEAP_CHANGE_DELETE
	// ChangeDeleteRange removes the keys from Key up to Value, or to the end if Value is nil.
	ChangeDeleteRange ChangeKind = C.NEAP_CHANGE_DELETE_RANGE
	// ChangeMerge merges the operand Value into Key by Op. A feed shows a put of the result.
	ChangeMerge ChangeKind = C.NEAP_CHANGE_MERGE
	// ChangeExpired says that Key, which held Value, was removed because Expiry had passed.
	ChangeExpired ChangeKind = C.NEAP_CHANGE_EXPIRED
	// ChangeSpaceDefined says that the space was created, or now has the options in Value.
	ChangeSpaceDefined ChangeKind = C.NEAP_CHANGE_SPACE_DEFINED
	// ChangeSpaceDropped says that the space was dropped.
	ChangeSpaceDropped ChangeKind = C.NEAP_CHANGE_SPACE_DROPPED
)

func (k ChangeKind) String() string {
	return enumName(k, "none", "put", "delete", "delete-range", "merge", "require", "expired",
		"space-defined", "space-dropped")
}

// changeOf keeps key and value. A run of changes to one space shares the name in *lastSpace.
func changeOf(kind, mode C.uint32_t, expiry C.neap_expiry, lastSpace *string, space, key, value []byte) Change {
	if *lastSpace != string(space) {
		*lastSpace = string(space)
	}
	c := Change{Kind: ChangeKind(kind), Space: *lastSpace, Key: key, Value: value, Expiry: expiryOf(expiry)}
	switch {
	case c.Kind == ChangeMerge:
		c.Op = MergeOp(mode)
	case c.Kind == ChangeDeleteRange && mode == C.NEAP_DELETE_TO_END:
		c.Value = nil
	}
	return c
}
