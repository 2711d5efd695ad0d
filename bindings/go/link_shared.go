//go:build !neap_static

package neap

// #cgo pkg-config: neap
import "C"
