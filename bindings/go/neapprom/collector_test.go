package neapprom_test

import (
	"testing"

	neap "github.com/neap-db/neap/bindings/go"
	"github.com/neap-db/neap/bindings/go/neapprom"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func gather(t *testing.T, registry *prometheus.Registry) map[string]*dto.MetricFamily {
	families, err := registry.Gather()
	check(t, err)
	byName := map[string]*dto.MetricFamily{}
	for _, family := range families {
		byName[family.GetName()] = family
	}
	return byName
}

func TestARegistryCollectsEachOpenDatabase(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	var dbs [2]*neap.DB
	for i := range dbs {
		db, err := neap.Open(t.TempDir(), nil)
		check(t, err)
		defer db.Close()
		check(t, registry.Register(neapprom.NewCollector(db)))
		dbs[i] = db
	}
	_, err := dbs[1].Space("s", nil)
	check(t, err)
	if spaces := gather(t, registry)["neap_spaces"].GetMetric(); len(spaces) != 2 {
		t.Errorf("got %v, want a gauge for each database", spaces)
	}

	check(t, dbs[0].Close())
	families := gather(t, registry)
	if spaces := families["neap_spaces"].GetMetric(); len(spaces) != 1 || spaces[0].GetGauge().GetValue() != 1 {
		t.Errorf("got %v, want the one space of the open database", spaces)
	}
	for name, want := range map[string]dto.MetricType{
		"neap_written_bytes_total":   dto.MetricType_COUNTER,
		"neap_task_duration_seconds": dto.MetricType_HISTOGRAM,
	} {
		if family := families[name]; family == nil || family.GetType() != want || family.GetHelp() == "" {
			t.Errorf("got %v, want %s as a %v with help", family, name, want)
		}
	}
}
