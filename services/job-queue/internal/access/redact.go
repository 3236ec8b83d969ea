package access

import (
	"cmp"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// outline is what every user may see of a spec: what explains its place in line. A field
// that the spec gains is private until it is named here.
func outline(s *tenderv1.JobSpec) *tenderv1.JobSpec {
	out := &tenderv1.JobSpec{
		Name: s.GetName(), Queue: s.GetQueue(), Labels: s.GetLabels(), Priority: s.GetPriority(),
		Count: s.Count, MaxParallel: s.GetMaxParallel(), MaxFailures: s.GetMaxFailures(), Pool: s.GetPool(), After: s.GetAfter(), StartAt: s.GetStartAt(),
		Resources: s.GetResources(), Load: s.Load,
		Constraints: s.GetConstraints(), Preferences: s.GetPreferences(), Placement: s.GetPlacement(),
		Retry: s.GetRetry(), Timeout: s.GetTimeout(), AtMostOnce: s.GetAtMostOnce(), UnreachableGrace: s.GetUnreachableGrace(),
		Gang: s.GetGang(), Hold: s.GetHold(), KillGrace: s.GetKillGrace(),
	}
	if executor := s.GetExecutor(); executor != nil {
		out.Executor = &tenderv1.Executor{Resources: executor.GetResources()}
	}
	return out
}

// Redact leaves only the outline of a job that the caller does not oversee.
func (c Caller) Redact(job *tenderv1.Job) {
	if job.GetSpec() != nil && !c.Oversees(job.GetOwner(), job.GetSpec().GetQueue()) {
		job.Spec, job.Redacted = outline(job.GetSpec()), true
	}
}

// redact takes what is private to other users out of msg, wherever in it that is. Attempts
// outside an event are those of the job jobID.
func redact(msg proto.Message, user Caller, jobID string, owns func(jobID string) bool) {
	switch msg := msg.(type) {
	case *tenderv1.Job:
		user.Redact(msg)
		return
	case *tenderv1.Schedule:
		if msg.Redacted = msg.GetOwner() != user.Name; msg.GetRedacted() {
			for i, job := range msg.GetJobs() {
				msg.Jobs[i] = outline(job)
			}
		}
		return
	case *tenderv1.Attempt:
		// A reason can quote a URI with its password, or an executor's words. An executor's id
		// holds a hash of its command and environment, which would confirm a guess.
		if cmp.Or(msg.GetReason(), msg.GetStderrTail(), msg.GetExecutorId()) != "" && !owns(jobID) {
			msg.Reason, msg.StderrTail, msg.ExecutorId = "", "", ""
		}
		return
	case *tenderv1.Task:
		if len(msg.GetParameters()) > 0 && !owns(jobID) {
			msg.Parameters = nil
		}
	case *tenderv1.Event:
		jobID = msg.GetJobId()
	}
	descend := func(value protoreflect.Value) {
		if inner, ok := value.Interface().(protoreflect.Message); ok {
			redact(inner.Interface(), user, jobID, owns)
		}
	}
	msg.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsMap():
			value.Map().Range(func(_ protoreflect.MapKey, item protoreflect.Value) bool { descend(item); return true })
		case field.IsList():
			for i := range value.List().Len() {
				descend(value.List().Get(i))
			}
		default:
			descend(value)
		}
		return true
	})
}
