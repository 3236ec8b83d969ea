package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
)

// Dispatcher serves Spark's REST submission protocol.
type Dispatcher struct {
	settings *Settings
	jobs     tenderv1.JobServiceClient
	queues   tenderv1.QueueServiceClient

	declaring sync.Mutex
	declared  bool
}

// NewDispatcher calls Tender's API as user, so drivers pass the same checks as other jobs. Only
// the settings' queues are declared as admin.
func NewDispatcher(settings *Settings, user, admin grpc.ClientConnInterface) *Dispatcher {
	return &Dispatcher{settings: settings, jobs: tenderv1.NewJobServiceClient(user), queues: tenderv1.NewQueueServiceClient(admin)}
}

// DeclareQueues creates the settings' queues, or gives them their priority and role.
// Once it has succeeded it does nothing.
func (d *Dispatcher) DeclareQueues(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin/2) // a create may be waiting for the lock
	defer cancel()
	d.declaring.Lock()
	defer d.declaring.Unlock()
	if d.declared {
		return nil
	}
	for _, wanted := range d.settings.queues {
		resp, err := d.queues.GetQueue(ctx, &tenderv1.GetQueueRequest{Name: wanted.GetName()})
		if err != nil && status.Code(err) != codes.NotFound {
			return err
		}
		queue := cmp.Or(resp.GetQueue(), &tenderv1.Queue{Name: wanted.GetName()})
		queue.Priority, queue.Role = wanted.GetPriority(), cmp.Or(wanted.GetRole(), queue.GetRole())
		if _, err := d.queues.PutQueue(ctx, &tenderv1.PutQueueRequest{Queue: queue}); err != nil {
			return err
		}
	}
	d.declared = true
	return nil
}

func (d *Dispatcher) create(ctx context.Context, r *request) (response, error) {
	driver, err := d.settings.translate(r)
	if err != nil {
		return response{}, err
	}
	if err := d.DeclareQueues(ctx); err != nil {
		return response{}, plain(err)
	}
	if resp, repeats := d.repeat(ctx, driver); repeats {
		return resp, nil
	}
	req := &tenderv1.SubmitJobRequest{Spec: driver.spec}
	if d.settings.maxDrivers > 0 {
		req.Limit = &tenderv1.LabelLimit{Label: driverLabel, MaxJobs: d.settings.maxDrivers, Own: true}
	}
	resp, err := d.jobs.SubmitJob(ctx, req)
	if err == nil {
		return driver.created(resp.GetJob()), nil
	}
	if resp, repeats := d.repeat(ctx, driver); repeats { // the first may have been stored meanwhile
		return resp, nil
	}
	return response{}, driver.refusal(err)
}

// repeat answers a submission that was made before. If the search fails, the
// idempotency key still prevents a second driver.
func (d *Dispatcher) repeat(ctx context.Context, driver *driver) (response, bool) {
	fingerprint := driver.spec.GetLabels()[RepeatLabel]
	if fingerprint == "" {
		return response{}, false
	}
	earlier, _ := d.jobs.ListJobs(ctx, &tenderv1.ListJobsRequest{Label: []string{RepeatLabel + "=" + fingerprint}})
	// Any user can copy a label, but not a key.
	i := slices.IndexFunc(earlier.GetJobs(), func(job *tenderv1.Job) bool {
		return job.GetSpec().GetIdempotencyKey() == driver.spec.GetIdempotencyKey()
	})
	if i < 0 {
		return response{}, false
	}
	driver.notes = append(driver.notes, "no new driver was made, since "+keyIdempotency+" names this one")
	return driver.created(earlier.GetJobs()[i]), true
}

func (d *driver) created(job *tenderv1.Job) response {
	return response{
		Action: "CreateSubmissionResponse", SubmissionID: job.GetSubmissionId(), Success: new(true),
		Message: strings.Join(slices.Concat(d.notes, job.GetWarnings()), "; "), UnknownFields: d.request.unknownFields,
	}
}

// refusal restates the API's answer in terms of properties.
func (d *driver) refusal(err error) error {
	switch message := status.Convert(err).Message(); status.Code(err) {
	case codes.InvalidArgument:
		problems := validation.Problems(err)
		for i := range problems {
			problems[i].Field = strings.TrimPrefix(problems[i].Field, "spec.")
		}
		d.blame(problems)
		return cmp.Or(d.err(), plain(err))
	case codes.PermissionDenied:
		return plain(err)
	case codes.AlreadyExists:
		return fmt.Errorf("%s: an earlier driver has this key, and another application, arguments or properties", keyIdempotency)
	case codes.ResourceExhausted:
		if strings.Contains(message, driverLabel) {
			return fmt.Errorf("%s: already reached maximum submission size: %d drivers are queued or running", keyMaxDrivers, d.maxDrivers)
		}
		if len(status.Convert(err).Details()) > 0 { // it is the server that is full
			return errors.New(message)
		}
		return fmt.Errorf("%s: %s", keyQueue, message)
	default:
		return fmt.Errorf("%s; the driver may have been stored, so submit again only with the same %s", message, keyIdempotency)
	}
}

func (d *Dispatcher) status(ctx context.Context, id string) (response, error) {
	job, task, err := d.find(ctx, id)
	resp := response{Action: "SubmissionStatusResponse", SubmissionID: id, DriverState: notFound, Success: new(job != nil)}
	if err != nil {
		// spark-submit asks right after a create, and must not then fail as if that had.
		return resp, replyError{http.StatusInternalServerError, err.Error()}
	} else if job == nil {
		return resp, nil
	}
	resp.DriverState, resp.Message = stateOf(job, task), taskStatus(job, task)
	if !d.settings.reportOutcome && (resp.DriverState == failed || resp.DriverState == killed) {
		resp.DriverState = finished
	}
	return resp, nil
}

// killReplies are the dispatcher's, for the states in which a kill has an effect.
var killReplies = map[driverState]string{
	queued:   "Removed driver while it's still pending",
	running:  "Killing running driver",
	retrying: "Removed driver while it's being retried",
}

func (d *Dispatcher) kill(ctx context.Context, id string) (response, error) {
	job, task, err := d.find(ctx, id)
	resp := response{Action: "KillSubmissionResponse", SubmissionID: id, Message: "Cannot find driver", Success: new(false)}
	if job == nil {
		return resp, err
	}
	reply, live := killReplies[stateOf(job, task)]
	if live {
		_, err = d.jobs.KillJob(ctx, &tenderv1.KillJobRequest{Id: job.GetId()})
	}
	resp.Message, resp.Success = cmp.Or(reply, "Driver already terminated"), &live
	return resp, plain(err)
}

// find returns no job for an id that names no driver.
func (d *Dispatcher) find(ctx context.Context, id string) (*tenderv1.Job, *tenderv1.Task, error) {
	if JobNumber(id) == 0 {
		return nil, nil, nil
	}
	// The task is read first, so that the job knows of any kill that ended it.
	tasks, err := d.jobs.ListTasks(ctx, &tenderv1.ListTasksRequest{Id: id, PageSize: 1})
	var job *tenderv1.GetJobResponse
	if err == nil {
		job, err = d.jobs.GetJob(ctx, &tenderv1.GetJobRequest{Id: id})
	}
	if status.Code(err) == codes.NotFound {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, plain(err)
	}
	return job.GetJob(), tasks.GetTasks()[0], nil
}

// plain leaves gRPC out of an error's text.
func plain(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(status.Convert(err).Message())
}
