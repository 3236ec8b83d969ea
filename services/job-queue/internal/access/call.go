package access

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// maxKnownJobs bounds what a stream of events remembers of owners.
const maxKnownJobs = 256

// Jobs looks a job up by an id as a request gives it.
type Jobs interface {
	Outline(ctx context.Context, id string) (Job, error)
	// WithSpec costs more than Outline.
	WithSpec(ctx context.Context, id string) (Job, error)
	WorkflowQueues(ctx context.Context, id string) ([]string, error)
	Volumes(ctx context.Context) (Volumes, error)
}

// call fetches what the rules and redaction need to know, for one call that has been let in.
type call struct {
	authorizer *Authorizer
	caller     Caller
	method     string
	jobs       Jobs

	jobID string          // the one that the request names
	owned map[string]bool // by job id
}

func (c *call) judge(ctx context.Context, req proto.Message) (err error) {
	if err := ctx.Err(); err != nil || c.caller.Role == admin {
		return err
	}
	if named, ok := req.(interface{ GetId() string }); ok {
		c.jobID = named.GetId()
	}
	job, err := c.namedJob(ctx, req)
	var volumes Volumes
	if mounts := func(spec *tenderv1.JobSpec) bool { return len(spec.GetContainer().GetVolumes()) > 0 }; err == nil && (mounts(job.Spec) || slices.ContainsFunc(specsOf(req), mounts)) {
		volumes, err = c.jobs.Volumes(ctx)
	}
	if err != nil {
		return err
	}
	return c.authorizer.counted(decide(c.caller.WithVolumes(volumes), c.method, req, job))
}

// namedJob reads as much of the request's job as its rule needs.
func (c *call) namedJob(ctx context.Context, req proto.Message) (job Job, err error) {
	switch r := ruleFor(c.method, req); {
	case r == overseers:
		job, err = c.jobs.Outline(ctx, c.jobID)
	case r.needsJob():
		job, err = c.jobs.WithSpec(ctx, c.jobID)
	}
	if whole, ok := req.(interface{ GetWorkflow() bool }); ok && whole.GetWorkflow() && err == nil && job.Owner != c.caller.Name {
		var others []string
		others, err = c.jobs.WorkflowQueues(ctx, c.jobID)
		job.Queues = append(job.Queues, others...)
	}
	job.ID = c.jobID
	return job, err
}

// show returns the reply as the caller may see it. It leaves the original, which watchers share.
func (c *call) show(ctx context.Context, reply proto.Message) (_ proto.Message, failure error) {
	if c.caller.Role == admin || rules[c.method] != viewers {
		return reply, nil
	}
	if c.owned == nil || len(c.owned) >= maxKnownJobs {
		c.owned = map[string]bool{}
	}
	// A clone would keep what the feed has left undecoded, and so hide that from redact.
	encoded, err := proto.Marshal(reply)
	if err != nil {
		return nil, err
	}
	reply = reply.ProtoReflect().New().Interface()
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(encoded, reply); err != nil {
		return nil, err
	}
	redact(reply, c.caller, c.jobID, func(id string) bool {
		if _, known := c.owned[id]; !known {
			job, err := c.jobs.Outline(ctx, id)
			if err != nil && status.Code(err) != codes.NotFound { // an event can outlast its job
				failure = err
			}
			c.owned[id] = err == nil && c.caller.oversees(job.Owner, job.Queues...)
		}
		return c.owned[id]
	})
	return reply, failure
}
