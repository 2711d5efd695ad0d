// Package neap is the Go binding of Neap, an embedded, ordered key-value engine.
//
// [Open] gives a [DB], which holds named key spaces. A [Space] maps keys to values in byte order.
// By default a write is on disk when it returns.
//
// # Building
//
// The package uses cgo, and finds libneap with pkg-config. With the build tag neap_static it links
// the library into the program.
//
// # Bytes
//
// No call keeps the slices that it is given. A nil slice is the empty string. The slices that a
// call returns are the caller's, unless it says otherwise.
//
// # Handles
//
// Whatever has a Close method should be closed. The garbage collector closes what is forgotten,
// but until then it holds memory and files, and a DB holds its directory. Close may race any other
// call. After it, calls return [ErrClosed], and so does a second Close.
//
// Goroutines may share a [DB], [Space], [Table], [Snapshot], [View] or [Feed]. A [Batch], [Tx],
// [Iterator] or [Shipper] serves one goroutine at a time.
//
// # Callbacks
//
// A [MergeFunc], a [FilterFunc] and the handler of [Options.Logger] run inside the engine. They may
// read and may panic. Writing, syncing, closing the database and the calls of replication fail
// there with [ErrInvalid]. A [ProgressFunc] may do those too. No callback may call
// [runtime.Goexit].
package neap
