// Package neapprom hands the metrics of a Neap database to Prometheus. It is a module of its own, so
// that the binding has no dependencies.
package neapprom

import (
	"errors"
	"strings"

	neap "github.com/neap-db/neap/bindings/go"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"google.golang.org/protobuf/proto"
)

// NewCollector returns a collector of the metrics of db. Each has the label db, so one registry can
// hold the collectors of several databases. Once db is closed, it collects nothing.
func NewCollector(db *neap.DB) prometheus.Collector { return collector{db} }

type collector struct{ db *neap.DB }

// Describe describes nothing, which makes the collector unchecked: the library decides which
// metrics there are, and some appear only with use.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	families, err := c.families()
	if err != nil && !errors.Is(err, neap.ErrClosed) {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	for name, family := range families {
		for _, sample := range family.Metric {
			labels := prometheus.Labels{}
			for _, label := range sample.Label {
				labels[label.GetName()] = label.GetValue()
			}
			out <- metric{prometheus.NewDesc(name, family.GetHelp(), nil, labels), sample}
		}
	}
}

func (c collector) families() (map[string]*dto.MetricFamily, error) {
	text, err := c.db.Metrics()
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(text))
}

// A metric passes on a sample of any type as it was parsed.
type metric struct {
	desc   *prometheus.Desc
	sample *dto.Metric
}

func (m metric) Desc() *prometheus.Desc { return m.desc }

func (m metric) Write(out *dto.Metric) error {
	proto.Merge(out, m.sample)
	return nil
}
