// Package spark makes Tender look like Spark's Mesos dispatcher. It translates a
// submission to a job spec and a job to a driver's status, and calls the public API
// for the rest. It keeps no state, so any replica answers for any driver.
package spark

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
)

const (
	defaultHeap    = 1024 // MiB
	leastOverhead  = 384
	overheadFactor = 0.1
)

// driver is a submission on its way to a job spec.
type driver struct {
	*properties
	*Settings
	request *request
	spec    *tenderv1.JobSpec
	// origins names the property behind each part of the spec, by that part's path.
	origins map[string]string
	// fetched is the files' sources, by their names in the sandbox.
	fetched map[string]string
	// redaction matches further secrets. It may be nil.
	redaction *regexp.Regexp
	// notes are for the submitter, and refuse nothing.
	notes []string
}

// translate returns a driver with a valid spec, or an error that names the properties at fault.
func (s *Settings) translate(r *request) (*driver, error) {
	d := &driver{properties: &properties{values: r.properties}, Settings: s, request: r, fetched: map[string]string{}, origins: map[string]string{
		"name": keyAppName, "queue": keyQueue, "resources.cpus": keyCores, "resources.memory": keyMemory,
		"labels": keyLabels, "constraints": keyConstraints, "idempotency_key": keyIdempotency,
		"command": "the arguments and properties", "env": "the environment", "uris": "the files to fetch",
	}}
	if d.checkKeys(keyIdempotency); d.err() != nil {
		return nil, d.err()
	}
	d.readRedaction()
	cores, heap := d.number(keyCores, 1), d.heap()
	d.spec = &tenderv1.JobSpec{
		Name:           fmt.Sprintf("%.200s", "Driver for "+d.values[keyAppName]),
		Queue:          s.queueOf(d.text(keyQueue)),
		Resources:      &tenderv1.Resources{Cpus: &cores, Memory: fmt.Sprintf("%.0fMiB", heap+d.overhead(heap))},
		Labels:         d.labels(keyLabels),
		Constraints:    d.constraints(),
		Container:      d.container(),
		IdempotencyKey: d.text(keyIdempotency),
	}
	d.spec.Labels[driverLabel] = "driver"
	if d.spec.IdempotencyKey != "" {
		d.spec.Labels[RepeatLabel] = r.fingerprint(d.redaction)
	}
	if d.flag(keySupervise) {
		d.spec.Retry = &tenderv1.RetryPolicy{Limit: -1, Backoff: durationpb.New(time.Second), MaxBackoff: durationpb.New(s.maxRetryWait)}
	} else {
		d.spec.AtMostOnce = true
	}
	d.addSecrets()
	d.addEnv()
	d.spec.Command = d.command(int(math.Ceil(cores)), heap)
	if d.err() == nil {
		d.blame(validation.Problems(validation.Check(d.spec)))
	}
	return d, d.err()
}

// blame restates a spec's problems in terms of properties.
func (d *driver) blame(problems validation.Error) {
	for _, problem := range problems {
		origin := ""
		for path := problem.Field; origin == "" && path != ""; path = path[:max(strings.LastIndexAny(path, ".["), 0)] {
			origin = d.origins[path]
		}
		if origin == "" {
			d.refuse("the submission", "%v", problem)
		} else {
			d.refuse(origin, "%s", problem.Message)
		}
	}
}

func (d *driver) heap() float64 {
	heap := d.mebibytes(keyMemory, 'b', defaultHeap)
	if heap < 1 {
		d.refuse(keyMemory, "%.40q is under 1 MiB, since a bare number is bytes: give a unit, as in 2048m", d.text(keyMemory))
	}
	return heap
}

// overhead is what the task gets on top of the heap, once.
func (d *driver) overhead(heap float64) float64 {
	factor := d.number(keyOverheadFactor, overheadFactor)
	if factor <= 0 {
		d.refuse(keyOverheadFactor, "must be above 0")
	}
	return d.mebibytes(keyMesosOverhead, 'm', d.mebibytes(keyOverhead, 'm', max(leastOverhead, math.Floor(factor*heap))))
}

// constraints reads attribute:value,value;attribute: in which no value means any.
func (d *driver) constraints() (constraints []*tenderv1.Constraint) {
	isNumber := func(value string) bool {
		_, err := strconv.ParseFloat(value, 64)
		return err == nil
	}
	for _, item := range split(d.values[keyConstraints], ";") {
		attribute, values, ok := strings.Cut(item, ":")
		if !ok {
			d.refuse(keyConstraints, "%.40q is not attribute:value,… or attribute:", item)
		}
		c := &tenderv1.Constraint{Attribute: strings.TrimSpace(attribute), In: split(values, ",")}
		if c.OrMore = slices.ContainsFunc(c.In, isNumber); len(c.In) == 0 {
			c.Like = ".*"
		}
		constraints = append(constraints, c)
	}
	return constraints
}
