package neap

import (
	"strings"
	"testing"
	"time"
)

func TestBadArgumentsAreRefused(t *testing.T) {
	db, s := openSpace(t)
	dir := t.TempDir()
	for name, err := range map[string]error{
		"a NUL in a path":        errOf(Open(dir+"\x00x", nil)),
		"a NUL in a name":        errOf(db.Space("s\x00x", nil)),
		"a NUL in a drop":        db.DropSpace("s\x00x"),
		"a negative budget":      errOf(Open(dir, &Options{MemoryBudget: -1})),
		"negative resources":     errOf(NewResources(-1)),
		"zero resources":         errOf(Open(dir, &Options{Resources: new(Resources)})),
		"an unknown durability":  errOf(Open(dir, &Options{Durability: 7})),
		"an unknown compression": errOf(db.Space("s", &SpaceOptions{Compression: 7})),
		"an unknown replication": errOf(Open(dir, &Options{Replication: 7})),
		"a negative timeout":     errOf(Open(dir, &Options{ConfirmTimeout: -time.Second})),
		"a negative TTL":         errOf(db.Space("s", &SpaceOptions{TTL: -time.Second})),
		"a negative offset":      errOf(s.ReadPart(nil, nil, -1)),
		"a prefix with a bound":  errOf(s.Iterator(Range{Prefix: key(0), Upper: key(1)})),
		"a nil MergeFunc":        s.SetMergeFunc(nil),
		"a zero Batch":           new(Batch).Put(s, nil, nil),
	} {
		t.Run(name, func(t *testing.T) { wantErr(t, err, ErrInvalid) })
	}
}

func TestTimesAreRoundedAndClamped(t *testing.T) {
	equal(t, After(time.Nanosecond), After(time.Millisecond))
	equal(t, After(-time.Hour), After(0))
	equal(t, At(time.Time{}), At(time.UnixMilli(0)))
	equal(t, After(90*time.Second).String(), "after 1m30s")
	equal(t, (&SpaceOptions{TTL: time.Microsecond}).text(), "ttl=1ms")
}

func TestAMissingThingIsNamed(t *testing.T) {
	db, _ := openSpace(t)
	err := errOf(db.Space("users", &SpaceOptions{MustExist: true}))
	wantErr(t, err, ErrNotFound)
	equal(t, err.Error(), `neap: there is no space "users"`)
}

func TestTheLibraryMustBeOfASuitableVersion(t *testing.T) {
	for _, running := range []string{"1.2.0", "1.10.0"} {
		ok(t, checkVersion("1.2.3", running))
	}
	for _, running := range []string{"1.1.9", "2.2.3", "0.9.0", "junk"} {
		err := checkVersion("1.2.3", running)
		wantErr(t, err, ErrUnsupported)
		equal(t, strings.HasSuffix(err.Error(), "needs libneap 1.2 or a later 1.x, but has loaded "+running), true)
	}
}
