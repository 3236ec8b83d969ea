package access

import (
	"log/slog"
	"path"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// refusalCauses is the label of each code that an Authorizer refuses with.
var refusalCauses = map[codes.Code]string{
	codes.Unauthenticated:   "unauthenticated",
	codes.PermissionDenied:  "denied",
	codes.ResourceExhausted: "rate_limit",
	codes.Unavailable:       "issuer_away",
}

// records is what operators learn of an Authorizer.
type records struct {
	log      *slog.Logger
	refusals *prometheus.CounterVec
	fileOK   prometheus.Gauge
}

func newRecords(log *slog.Logger, registry prometheus.Registerer) records {
	r := records{
		log: log,
		refusals: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "tender_access_refusals_total", Help: "Calls refused for their token, their user's rights or their user's rate.",
		}, []string{"cause"}),
		fileOK: promauto.With(registry).NewGauge(prometheus.GaugeOpts{
			Name: "tender_access_file_ok", Help: "Whether the access file, if there is one, can be used as it is now.",
		}),
	}
	for _, cause := range refusalCauses {
		r.refusals.WithLabelValues(cause)
	}
	r.fileOK.Set(1)
	return r
}

// counted passes a refusal on, or nil.
func (r records) counted(refusal error) error {
	if cause, ok := refusalCauses[status.Code(refusal)]; ok {
		r.refusals.WithLabelValues(cause).Inc()
	}
	return refusal
}

// audit logs who has changed a job, a schedule, a queue, an agent or the framework. A submission has
// its owner, and renewals and messages are too many.
func (r records) audit(c Caller, method string, req, reply proto.Message) {
	if dry, ok := req.(interface{ GetDryRun() bool }); ok && dry.GetDryRun() {
		return
	}
	var target slog.Attr
	switch req := req.(type) {
	case *tenderv1.KillJobRequest, *tenderv1.RetryJobRequest, *tenderv1.HoldJobRequest, *tenderv1.ReleaseJobRequest, *tenderv1.SetJobPriorityRequest: // these may name it as Spark does
		target = slog.String("job", reply.(interface{ GetJob() *tenderv1.Job }).GetJob().GetId())
	case *tenderv1.ChangeJobsRequest:
		changed := reply.(*tenderv1.ChangeJobsResponse).GetJobs()
		if len(changed) == 0 {
			return
		}
		ids := make([]string, len(changed))
		for i, job := range changed {
			ids[i] = job.GetId()
		}
		target = slog.Group("", "action", req.GetAction().String(), "jobs", strings.Join(ids, ","))
	case *tenderv1.ResizePoolRequest, *tenderv1.ReleaseWorkerRequest, *tenderv1.DeletePoolRequest:
		target = slog.String("job", req.(interface{ GetId() string }).GetId())
	case *tenderv1.PutScheduleRequest:
		target = slog.String("schedule", req.GetSchedule().GetName())
	case *tenderv1.DeleteScheduleRequest, *tenderv1.PauseScheduleRequest, *tenderv1.ResumeScheduleRequest, *tenderv1.RunScheduleRequest:
		target = slog.String("schedule", req.(interface{ GetName() string }).GetName())
	case *tenderv1.PutQueueRequest:
		target = slog.String("queue", req.GetQueue().GetName())
	case *tenderv1.DeleteQueueRequest:
		target = slog.String("queue", req.GetName())
	case *tenderv1.CordonAgentRequest, *tenderv1.DrainAgentRequest, *tenderv1.UncordonAgentRequest:
		target = slog.String("host", req.(interface{ GetHostname() string }).GetHostname())
	default:
		if rules[method] != admins {
			return
		}
	}
	r.log.Info("change", "user", c.Name, "call", path.Base(method), target)
}
