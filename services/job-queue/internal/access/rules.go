package access

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// rule says who may call a method. An admin may call any that has one.
type rule int

const (
	// viewers are all users. Their replies are redacted.
	viewers rule = iota + 1
	// submitters name only their own queues and uploads, and nothing that is an admin's to choose.
	submitters
	// overseers are the owner of the job that the request names, and the operators of its queue.
	overseers
	// submittingOverseers are those of them who could submit its spec, and submittingOwner is the owner alone if so.
	submittingOverseers
	submittingOwner
	admins
)

// rules is by method. One that is not here is refused.
var rules = map[string]rule{
	grpc_reflection_v1.ServerReflection_ServerReflectionInfo_FullMethodName:      viewers,
	grpc_reflection_v1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: viewers,

	tenderv1.AccessService_GetCaller_FullMethodName:  viewers,
	tenderv1.EventService_WatchEvents_FullMethodName: viewers,

	tenderv1.JobService_SubmitJob_FullMethodName:       submitters,
	tenderv1.JobService_BatchSubmitJobs_FullMethodName: submitters,
	tenderv1.JobService_GetJob_FullMethodName:          viewers,
	tenderv1.JobService_GetJobFile_FullMethodName:      viewers, // The service itself redacts the jobs, before they are text.
	tenderv1.JobService_GetWorkflow_FullMethodName:     viewers,
	tenderv1.JobService_ListJobs_FullMethodName:        viewers,
	tenderv1.JobService_ExplainJob_FullMethodName:      viewers,
	tenderv1.JobService_ListTasks_FullMethodName:       viewers,
	tenderv1.JobService_GetAttempt_FullMethodName:      viewers,
	tenderv1.JobService_ReadLog_FullMethodName:         overseers,
	tenderv1.JobService_ListOutputs_FullMethodName:     overseers,
	tenderv1.JobService_ReadOutput_FullMethodName:      overseers,
	tenderv1.JobService_KillJob_FullMethodName:         overseers,
	tenderv1.JobService_RetryJob_FullMethodName:        submittingOverseers,
	tenderv1.JobService_HoldJob_FullMethodName:         overseers,
	tenderv1.JobService_ReleaseJob_FullMethodName:      submittingOverseers,
	tenderv1.JobService_ChangeJobs_FullMethodName:      viewers, // The service itself picks the jobs that the caller may change.
	tenderv1.JobService_SetJobPriority_FullMethodName:  submittingOwner,

	tenderv1.ExecutorService_GetResult_FullMethodName:      overseers,
	tenderv1.ExecutorService_GetResultPiece_FullMethodName: overseers,
	tenderv1.ExecutorService_ReadResults_FullMethodName:    overseers,
	tenderv1.ExecutorService_WatchMessages_FullMethodName:  overseers,
	tenderv1.ExecutorService_SendMessage_FullMethodName:    submittingOwner,

	tenderv1.PoolService_CreatePool_FullMethodName:    submitters,
	tenderv1.PoolService_GetPool_FullMethodName:       viewers,
	tenderv1.PoolService_ListPools_FullMethodName:     viewers,
	tenderv1.PoolService_ListWorkers_FullMethodName:   viewers,
	tenderv1.PoolService_WatchPool_FullMethodName:     viewers, // but see ruleFor
	tenderv1.PoolService_DeletePool_FullMethodName:    overseers,
	tenderv1.PoolService_ResizePool_FullMethodName:    submittingOwner,
	tenderv1.PoolService_ReleaseWorker_FullMethodName: submittingOwner,
	tenderv1.PoolService_RenewPool_FullMethodName:     submittingOwner,

	// The service itself checks whose schedule it is, under the lock that changes it.
	tenderv1.ScheduleService_PutSchedule_FullMethodName:      submitters,
	tenderv1.ScheduleService_DeleteSchedule_FullMethodName:   submitters,
	tenderv1.ScheduleService_PauseSchedule_FullMethodName:    submitters,
	tenderv1.ScheduleService_ResumeSchedule_FullMethodName:   submitters,
	tenderv1.ScheduleService_RunSchedule_FullMethodName:      submitters,
	tenderv1.ScheduleService_GetSchedule_FullMethodName:      viewers,
	tenderv1.ScheduleService_ListSchedules_FullMethodName:    viewers,
	tenderv1.ScheduleService_ListScheduleRuns_FullMethodName: viewers,

	tenderv1.WebhookService_ListWebhooks_FullMethodName: viewers,
	tenderv1.WebhookService_TestWebhook_FullMethodName:  admins,

	tenderv1.UploadService_PutUpload_FullMethodName: submitters,
	tenderv1.UploadService_GetUpload_FullMethodName: submitters,

	tenderv1.QueueService_GetQueue_FullMethodName:    viewers,
	tenderv1.QueueService_ListQueues_FullMethodName:  viewers,
	tenderv1.QueueService_PutQueue_FullMethodName:    admins,
	tenderv1.QueueService_DeleteQueue_FullMethodName: admins,

	tenderv1.AgentService_ListAgents_FullMethodName:    viewers,
	tenderv1.AgentService_CordonAgent_FullMethodName:   admins,
	tenderv1.AgentService_DrainAgent_FullMethodName:    admins,
	tenderv1.AgentService_UncordonAgent_FullMethodName: admins,

	tenderv1.UsageService_GetUsage_FullMethodName:        viewers,
	tenderv1.UsageService_GetReport_FullMethodName:       viewers,
	tenderv1.UsageService_GetUsageHistory_FullMethodName: viewers,

	tenderv1.FrameworkService_GetFramework_FullMethodName:   viewers,
	tenderv1.FrameworkService_ResetFramework_FullMethodName: admins,
}

// Job is what the rules know of a job.
type Job struct {
	ID, Owner string
	// Queues has its own, and those of its workflow if the request is for that.
	Queues []string
	Spec   *tenderv1.JobSpec
}

func ruleFor(method string, req proto.Message) rule {
	if watch, ok := req.(*tenderv1.WatchPoolRequest); ok && watch.GetRenew() {
		return rules[tenderv1.PoolService_RenewPool_FullMethodName]
	}
	return rules[method]
}

func (r rule) needsJob() bool {
	return r == overseers || r == submittingOverseers || r == submittingOwner
}

func denied(format string, args ...any) error {
	return status.Errorf(codes.PermissionDenied, format, args...)
}

// decideByRole refuses what can be refused before the request is read.
func decideByRole(c Caller, method string) error {
	switch r := rules[method]; {
	case r == 0:
		return denied("%s has no rule of access, so nobody may call it", method)
	case r == admins && c.Role != admin:
		return denied("only an admin may do this, and %s is not one", c.Name)
	case r == submitters && c.Role < submitter:
		return denied("%s is a viewer, and may not submit or upload", c.Name)
	}
	return nil
}

// decide judges a request. job is the one that it names, if its rule needs that.
func decide(c Caller, method string, req proto.Message, job Job) error {
	if err := decideByRole(c, method); err != nil || c.Role == admin {
		return err
	}
	switch r := ruleFor(method, req); {
	case r == submittingOwner && job.Owner != c.Name:
		return denied("job %s belongs to %s: only its owner or an admin may do this, and you are %s", job.ID, job.Owner, c.Name)
	case r.needsJob() && !c.oversees(job.Owner, job.Queues...):
		return denied("job %s belongs to %s: only its owner, an admin or an operator of each queue concerned may do this, and you are %s", job.ID, job.Owner, c.Name)
	case r == submittingOwner, r == submittingOverseers:
		return decideChoices(c, job.Spec)
	}
	if req, ok := req.(*tenderv1.GetUploadRequest); ok {
		return decideUpload(c, c.UploadID(req.GetId()))
	}
	for _, spec := range specsOf(req) {
		if err := decideSpec(c, spec); err != nil {
			return err
		}
	}
	return nil
}

// specsOf lists the specs that a request would submit.
func specsOf(req proto.Message) []*tenderv1.JobSpec {
	switch req := req.(type) {
	case interface{ GetSpec() *tenderv1.JobSpec }:
		return []*tenderv1.JobSpec{req.GetSpec()}
	case interface{ GetSpecs() []*tenderv1.JobSpec }:
		return req.GetSpecs()
	case *tenderv1.PutScheduleRequest:
		return req.GetSchedule().GetJobs()
	default:
		return nil
	}
}

// MayRun judges a spec that a call would run again, beside the job that it names.
func (c Caller) MayRun(spec *tenderv1.JobSpec) error {
	if c.IsAdmin() {
		return nil
	}
	return decideChoices(c, spec)
}

// Oversees reports whether the caller may read, hold and kill a job.
func (c Caller) Oversees(owner, queue string) bool { return c.IsAdmin() || c.oversees(owner, queue) }

// IsAdmin reports whether the caller may do anything.
func (c Caller) IsAdmin() bool { return c.Role == admin }

func decideChoices(c Caller, spec *tenderv1.JobSpec) error {
	queue := cmp.Or(spec.GetQueue(), jobspec.DefaultQueue)
	if !c.submitsTo(queue) {
		return denied("%s may not submit to queue %q; the queues granted are: %s", c.Name, queue, cmp.Or(strings.Join(c.Queues, ", "), "none"))
	}
	if choice := privileged(spec); choice != "" {
		return denied("only an admin may choose %s, and %s is not one", choice, c.Name)
	}
	return decideVolumes(spec.GetContainer(), queue, c.volumes[queue])
}

// decideUpload answers alike whether or not the upload exists.
func decideUpload(c Caller, id string) error {
	if id == "" || strings.HasSuffix(id, c.UploadMark()) {
		return nil
	}
	return denied("upload %.128q is not one of %s's: give the id that uploading it returned", id, c.Name)
}

func decideSpec(c Caller, spec *tenderv1.JobSpec) error {
	if err := decideChoices(c, spec); err != nil {
		return err
	}
	for _, id := range append(slices.Clip(spec.GetUploads()), spec.GetInputUpload()) {
		if err := decideUpload(c, id); err != nil {
			return err
		}
	}
	return nil
}
