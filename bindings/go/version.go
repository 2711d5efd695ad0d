package neap

// #include <neap.h>
import "C"

import "fmt"

// errVersion is worked out at load, and returned by every way in that can return an error.
var errVersion = checkVersion(C.NEAP_VERSION, Version())

// Version returns the version of the library that is running, such as "0.1.0".
func Version() string { return C.GoString(C.neap_version()) }

// checkVersion relies on the ABI only growing within one major version.
func checkVersion(built, running string) error {
	var want, have struct{ major, minor int }
	fmt.Sscanf(built, "%d.%d", &want.major, &want.minor)
	_, err := fmt.Sscanf(running, "%d.%d", &have.major, &have.minor)
	if err != nil || have.major != want.major || have.minor < want.minor {
		return errorf(ErrUnsupported, "this program needs libneap %d.%d or a later %[1]d.x, but has loaded %[3]s",
			want.major, want.minor, running)
	}
	return nil
}
