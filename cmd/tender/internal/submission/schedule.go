package submission

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

// Scheduled is a schedule, and where the user wrote its jobs.
type Scheduled struct {
	schedule *tenderv1.Schedule
	sources  []Source
}

// ReadSchedule is Read for the arguments after a schedule's name. One file may hold a whole schedule, whose fields the edits override.
func ReadSchedule(env *command.Env, e *Flags, edits *flags.Edits[*tenderv1.Schedule], name string, args []string) (s Scheduled, err error) {
	s.schedule = &tenderv1.Schedule{}
	var whole Source // which locates the schedule's own fields
	s.sources, err = read(env, e, args, e.Cmd.ArgsLenAtDash()-1, func(file string, d *yamlproto.Document) (sources []Source, _ error) {
		switch {
		case !d.HasKey("jobs") && (d.HasKey("cron") || d.HasKey("every")):
			return nil, fmt.Errorf("%s has a schedule's times, so its job goes in a list under `jobs`", file)
		case !d.HasKey("jobs"):
			return jobsOf(file, d)
		case whole.document != nil:
			return nil, fmt.Errorf("%s holds a second schedule: set each by itself", file)
		}
		whole = Source{file: file, document: d}
		if err := d.Unmarshal(s.schedule); err != nil {
			return nil, whole.Locate(validation.Problems(err))
		}
		for i, job := range s.schedule.GetJobs() {
			sources = append(sources, Source{Spec: job, file: file, document: d, path: validation.Index("jobs", i)})
		}
		return sources, nil
	})
	if err != nil {
		return s, err
	} else if written := s.schedule.GetName(); written != "" && written != name {
		return s, whole.Locate(validation.Error{{Field: "name", Message: fmt.Sprintf("is %q, and the command sets %q", written, name)}})
	}
	edits.Apply(s.schedule)
	s.schedule.Name, s.schedule.Jobs = name, nil
	for _, source := range s.sources {
		s.schedule.Jobs = append(s.schedule.Jobs, source.Spec)
	}
	err = locateRefusal(validation.Check(s.schedule), "jobs", s.sources)
	return s, cmp.Or(whole.Locate(validation.Problems(err)), err)
}

// Put uploads the jobs' files, and sets the schedule.
func (s Scheduled) Put(ctx context.Context, env *command.Env, c *client.Client) (*tenderv1.Schedule, error) {
	if err := UploadFiles(ctx, env, c, s.sources); err != nil {
		return nil, err
	}
	resp, err := c.Schedules.PutSchedule(ctx, &tenderv1.PutScheduleRequest{Schedule: s.schedule})
	return resp.GetSchedule(), locateRefusal(err, "schedule.jobs", s.sources)
}
