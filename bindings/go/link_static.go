//go:build neap_static

package neap

// pkg-config's -lneap would choose the shared library. So the archive is named ahead of it, and
// --as-needed drops what has nothing left to give.

// #cgo LDFLAGS: -Wl,--push-state -Wl,-Bstatic -lneap -Wl,--pop-state -Wl,--as-needed
// #cgo pkg-config: --static neap
import "C"
