package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
	graph "github.com/tender-scheduler/tender/internal/core/workflow"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

var now = time.Date(2030, 1, 15, 12, 0, 0, 0, time.UTC)

type result struct {
	schedules map[string]*tenderv1.Schedule
	notes     []Note
}

// imported fails unless each file passes the checks of `tender schedule set`.
func imported(t *testing.T, p Program, text string) result {
	t.Helper()
	files, notes, err := p.Import([]File{{"jobs", []byte(text)}}, now)
	if err != nil {
		t.Fatal(err)
	}
	r := result{map[string]*tenderv1.Schedule{}, notes}
	for _, file := range files {
		s := decode(t, string(file.Data), &tenderv1.Schedule{Name: file.Name})
		if _, problems := graph.Link(s.GetJobs()); validation.Check(s) != nil || problems != nil || r.schedules[file.Name] != nil {
			t.Fatalf("%s cannot be set: %v %v\n%s", file.Name, validation.Check(s), problems, file.Data)
		}
		r.schedules[file.Name] = s
	}
	return r
}

func decode[M proto.Message](t *testing.T, text string, msg M) M {
	t.Helper()
	if err := testkit.Must(yamlproto.Parse([]byte(text)))[0].Unmarshal(msg); err != nil {
		t.Fatal(err)
	}
	return msg
}

func (r result) wantNote(t *testing.T, level Level, job, field string) {
	t.Helper()
	if !slices.ContainsFunc(r.notes, func(n Note) bool { return n.Level == level && n.Job == job && n.Field == field }) {
		t.Errorf("no note of level %d names %s of %s: %v", level, field, job, r.notes)
	}
}

// wantFields compares only the fields that the YAML in want has.
func wantFields(t *testing.T, got proto.Message, want string) {
	t.Helper()
	wanted, some := decode(t, "{"+want+"}", got.ProtoReflect().New().Interface()), got.ProtoReflect().New()
	for _, child := range testkit.Must(testkit.Must(yamlproto.Parse([]byte("{" + want + "}")))[0].Tree()).Children {
		if field := some.Descriptor().Fields().ByTextName(child.Key); got.ProtoReflect().Has(field) {
			some.Set(field, got.ProtoReflect().Get(field))
		}
	}
	if diff := cmp.Diff(wanted, some.Interface(), protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

// jobCase is some fields of a job named a, those that it should get, and the field that a note must name.
type jobCase struct {
	fields, want string
	level        Level
	noted        string
}

func itself(s *tenderv1.Schedule) proto.Message { return s }
func itsJob(s *tenderv1.Schedule) proto.Message { return s.GetJobs()[0] }

func testCases(t *testing.T, p Program, format string, part func(*tenderv1.Schedule) proto.Message, cases []jobCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.fields, func(t *testing.T) {
			r := imported(t, p, fmt.Sprintf(format, c.fields))
			if c.noted != "" {
				r.wantNote(t, c.level, "a", c.noted)
			}
			s := r.schedules["a"]
			if (s == nil) != (c.level == LeftOut) || s.GetPaused() != (c.level == Paused) {
				t.Fatalf("got %v with %v", s, r.notes)
			} else if s != nil {
				wantFields(t, part(s), c.want)
			}
		})
	}
}

const (
	hourly = "command: x, schedule: R/2020-01-01T00:00:00Z/PT1H"
	never  = "paused: true, every: 24h, start: 9999-01-01T00:00:00Z"
)

func TestDependentsJoinTheirSchedule(t *testing.T) {
	r := imported(t, Chronos, `
- {name: last, command: x, parents: [soft, side]}
- {name: soft, command: x, parents: [a], softError: true}
- {name: side, command: x, parents: [a, a]}
- {name: a, concurrent: true, `+hourly+`}
- {name: b, `+hourly+`}
- {name: both, command: x, parents: [side, b]}
- {name: orphan, command: x, parents: [a, gone]}
- {name: off, command: x, parents: [a], disabled: true}
- {name: behind, command: x, parents: [off]}
- {name: hen, command: x, parents: [a, egg]}
- {name: egg, command: x, parents: [hen]}
- {name: twin, `+hourly+`}
- {name: twin, `+hourly+`}`)
	if len(r.schedules) != 2 || len(r.schedules["a"].GetJobs()) != 4 || len(r.schedules["b"].GetJobs()) != 1 {
		t.Fatal(r.schedules)
	}
	wantFields(t, r.schedules["a"], "overlap: skip")
	for i, want := range []string{"name: a", "name: soft, after: [a]", "name: side, after: [a]", "name: last, after: [{job: soft, when: ended}, a, side]"} {
		wantFields(t, r.schedules["a"].GetJobs()[i], want)
	}
	for job, field := range map[string]string{
		"both": "parents[1]", "orphan": "parents[1]", "off": "disabled", "behind": "parents[0]", "hen": "parents[1]", "egg": "parents[0]", "twin": "name",
	} {
		r.wantNote(t, LeftOut, job, field)
	}
}

func TestADependentThatMustBeMendedPausesItsSchedule(t *testing.T) {
	r := imported(t, Chronos, "[{name: a, "+hourly+"}, {name: b, command: x, parents: [a], async: true}]")
	wantFields(t, r.schedules["a"], "paused: true")
}

func TestEachScheduleGetsASafeNameOfItsOwn(t *testing.T) {
	var text string
	names := map[string]string{"a-b-2": "a b", "a-b": "a-b", "A-B-3": "A-B", "etc-x": "../../etc/x", "job": "\x1b\n\u2028", strings.Repeat("n", 128): strings.Repeat("n", 150)}
	for _, name := range []string{"a-b-2", "a-b", "A-B-3", "etc-x", "job", strings.Repeat("n", 128)} {
		text += fmt.Sprintf("- {name: %q, %s}\n", names[name], hourly)
	}
	r := imported(t, Chronos, text)
	for schedule, job := range names {
		if jobs := r.schedules[schedule].GetJobs(); len(jobs) != 1 || jobs[0].GetName() != job {
			t.Errorf("%s has %v, want %q", schedule, jobs, job)
		}
	}
}

func TestTextCannotLeaveAComment(t *testing.T) {
	r := imported(t, Chronos, `{name: a, "x\npaused: true\u2028cron: y\u0085z\0": 1, `+hourly+"}")
	wantFields(t, r.schedules["a"], "paused: null, cron: null")
}

func TestAFileThatCannotBeReadStopsTheImport(t *testing.T) {
	for text, want := range map[string]string{"[]": "bad holds no job", "{": "bad: ", "name: a\nname: b": "bad:2: name: already given"} {
		files, _, err := Chronos.Import([]File{{"good", []byte("{name: a, " + hourly + "}")}, {"bad", []byte(text)}}, now)
		if files != nil || err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %d files and %v, want %q", text, len(files), err, want)
		}
	}
}

func FuzzImport(f *testing.F) {
	f.Add(`[{name: a, ` + hourly + `, constraints: [[a, UNLIKE, b]], container: {image: i, volumes: [{containerPath: /a}]}}, {name: b, parents: [a], command: x}]`)
	f.Add(`{id: a, schedules: [{id: b, cron: "5/15 * 1-7 * 1"}], run: {args: [x], env: {A: {secret: s}}, secrets: {s: {source: t}}, ucr: {image: {id: i}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(File{Data: []byte(text)}); err != nil {
			t.Skip()
		}
		for _, p := range []Program{Chronos, Metronome} {
			if r := imported(t, p, text); len(r.schedules)+len(r.notes) == 0 {
				t.Error("its jobs were dropped in silence")
			}
		}
	})
}
