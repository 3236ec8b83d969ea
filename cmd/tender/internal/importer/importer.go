// Package importer turns the job files of Chronos and Metronome into schedule files. It does no I/O.
//
// A Program reads each job by itself. Then jobs are linked to their parents, and each job that has
// none becomes a schedule, with all that depend on it. Whatever does not carry over becomes a Note.
// Where Tender cannot do the same as the other program, it does less.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

// Program is a scheduler whose jobs can be imported.
type Program struct {
	Name string
	read func(j *job, now time.Time)
	// origins has, for each field of a spec, the fields that it may come from.
	origins map[string]string
}

// File is a job file, or the file of the schedule that has its Name.
type File struct {
	Name string
	Data []byte
}

// Level says what a Note led to.
type Level int

// The levels, from the mildest.
const (
	// Warning is a difference with which the job still runs.
	Warning Level = iota
	// Paused is one that the user must settle before the schedule fires.
	Paused
	// LeftOut is why a job is in no schedule.
	LeftOut
)

// Note names something that did not carry over. Its text has the user's, unescaped.
type Note struct {
	Level               Level
	File                string
	Line                int
	Job, Field, Message string
}

func (n Note) String() string {
	level := [...]string{Warning: "warning", Paused: "paused", LeftOut: "left out"}[n.Level]
	return fmt.Sprintf("%s: %s:%d: job %.200q: %v", level, n.File, n.Line, n.Job, validation.Problem{Field: n.Field, Message: n.Message})
}

// job is one of the other program's.
type job struct {
	file string
	// source is the whole job, and name and parents are parts of it.
	source, name field
	parents      []field
	spec         *tenderv1.JobSpec
	// timings has one for each schedule that the job begins. A job with parents has none.
	timings []timing
	// soft is set if its dependents run after its failure too, and concurrent if it may overlap itself as a dependent.
	soft, concurrent bool
	// held is set if it must not run before the user has edited it.
	held  bool
	notes []Note
	// seen is the values that were looked at, and opened is those that were looked into.
	seen, opened map[*yamlproto.Tree]bool
	links
}

// timing is a schedule's own fields, and the name that it should have.
type timing struct {
	name string
	*tenderv1.Schedule
}

func (j *job) leftOut() bool {
	return slices.ContainsFunc(j.notes, func(n Note) bool { return n.Level == LeftOut })
}

// report leaves out the lesser notes of a job that is left out itself.
func (j *job) report() []Note {
	notes, leftOut := slices.Clone(j.notes), j.leftOut()
	for i := range notes {
		notes[i].Job = j.spec.GetName()
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return a.Line - b.Line })
	return slices.DeleteFunc(notes, func(n Note) bool { return leftOut && n.Level != LeftOut })
}

// Import returns the schedules, and the notes with the gravest last. It fails only if a file cannot be
// read, since the jobs of that one may belong to any workflow.
func (p Program) Import(files []File, now time.Time) (schedules []File, notes []Note, _ error) {
	var jobs []*job
	for _, file := range files {
		trees, err := parse(file)
		if err != nil {
			return nil, nil, err
		}
		for _, tree := range trees {
			jobs = append(jobs, p.job(file.Name, tree, now))
		}
	}
	workflows := link(jobs)
	rename(workflows)
	for _, w := range workflows {
		schedules = append(schedules, w.files(p.Name)...)
	}
	for _, j := range jobs {
		notes = append(notes, j.report()...)
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return int(a.Level - b.Level) })
	return schedules, notes, nil
}

func parse(file File) (trees []*yamlproto.Tree, _ error) {
	if len(file.Data) > validation.MaxRequestBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes: split it up", file.Name, validation.MaxRequestBytes)
	}
	documents, err := yamlproto.Parse(file.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	for _, document := range documents {
		for _, item := range document.Items() {
			tree, err := item.Tree()
			if problems, ok := errors.AsType[validation.Error](err); ok {
				return nil, fmt.Errorf("%s:%d: %w", file.Name, item.Line(problems[0].Field), err)
			}
			trees = append(trees, tree)
		}
	}
	if len(trees) == 0 {
		return nil, fmt.Errorf("%s holds no job", file.Name)
	}
	return trees, nil
}

func (p Program) job(file string, tree *yamlproto.Tree, now time.Time) *job {
	j := &job{
		file: file, spec: &tenderv1.JobSpec{Env: map[string]string{}, Labels: map[string]string{}},
		seen: map[*yamlproto.Tree]bool{}, opened: map[*yamlproto.Tree]bool{},
	}
	j.source = field{job: j, tree: tree, line: tree.Line}
	if p.read(j, now); !j.leftOut() {
		j.source.nameUnread()
		// Any other error is met again with the schedule.
		data, err := yamlproto.Marshal(j.spec)
		for _, problem := range validation.Problems(cmp.Or(err, check(j.spec, data))) {
			p.origin(j, problem.Field).refuse("Tender would refuse it: %v", problem)
		}
	}
	return j
}

var topField = regexp.MustCompile(`^\w*`)

// origin is the field of a job that gave a field of its spec.
func (p Program) origin(j *job, path string) field {
	for origin := range strings.FieldsSeq(p.origins[topField.FindString(path)]) {
		f := j.source
		for key := range strings.SplitSeq(origin, ".") {
			f = f.get(key)
		}
		if f.given() && (f.tree.Text != "" || len(f.tree.Children) > 0) {
			return f
		}
	}
	return j.source
}
