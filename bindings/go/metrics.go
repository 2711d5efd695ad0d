package neap

// #include <neap.h>
import "C"

import (
	"runtime"
	"slices"
	"unsafe"
)

// Metrics returns the metrics in Prometheus's text format. The module neapprom has a collector.
func (db *DB) Metrics() (string, error) {
	defer runtime.KeepAlive(db)
	return readText(func(buffer unsafe.Pointer, capacity C.size_t, n *C.size_t, e **C.neap_error) C.neap_status {
		return C.neap_metrics(db.ptr, buffer, capacity, n, e)
	})
}

// A Sample is one line of Prometheus's text format. A histogram has several, whose names end in
// _bucket, _sum and _count.
type Sample struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// Samples returns the metrics as numbers.
func (db *DB) Samples() ([]Sample, error) {
	defer runtime.KeepAlive(db)
	var taken *C.neap_samples
	var e *C.neap_error
	if err := check(C.neap_samples_take(db.ptr, &taken, &e), &e); err != nil {
		return nil, err
	}
	defer C.neap_samples_free(taken)
	var samples []Sample
	var s C.neap_sample
	for C.neap_samples_get(taken, size(samples), &s, nil) == C.NEAP_OK {
		labels := map[string]string{}
		for pair := range slices.Chunk(splitNames(string(copyOf(s.labels))), 2) {
			labels[pair[0]] = pair[1]
		}
		samples = append(samples, Sample{C.GoString(s.name), labels, float64(s.value)})
	}
	return samples, nil
}
