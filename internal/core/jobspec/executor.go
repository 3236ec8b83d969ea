package jobspec

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const defaultIdleTimeout = 10 * time.Second

// ExecutorFile is the name under which agents fetch Tender's own program, and by which it knows to be an executor.
const ExecutorFile = "tender-executor"

// UsesLineExecutor reports whether a job runs on Tender's own executor.
func UsesLineExecutor(spec *tenderv1.JobSpec) bool {
	executor := spec.GetExecutor()
	return executor != nil && executor.GetCommand() == "" && len(executor.GetArgs()) == 0
}

func fillExecutor(e *tenderv1.Executor) {
	e.Resources = cmp.Or(e.Resources, &tenderv1.Resources{})
	e.Resources.Cpus = cmp.Or(e.Resources.Cpus, new(0.01))
	e.Resources.Memory = cmp.Or(e.Resources.Memory, "64MiB")
	e.IdleTimeout = cmp.Or(e.IdleTimeout, durationpb.New(defaultIdleTimeout))
	fillURIs(e.Uris)
}

func executorShape(spec *tenderv1.JobSpec) *controlv1.ExecutorShape {
	if spec.GetExecutor() == nil {
		return nil
	}
	return &controlv1.ExecutorShape{
		Key:         executorKey(spec),
		Amounts:     amounts(spec.GetExecutor().GetResources(), 0).Proto(),
		IdleTimeout: spec.GetExecutor().GetIdleTimeout(),
	}
}

// executorKey hashes the queue and all that the executor is started with. Mesos shows
// the key, so the secrets' values stay out of it.
func executorKey(spec *tenderv1.JobSpec) string {
	start := proto.CloneOf(&tenderv1.JobSpec{
		Queue: spec.GetQueue(), Executor: spec.GetExecutor(), Command: spec.GetCommand(), Args: spec.GetArgs(),
		Env: spec.GetEnv(), Uris: spec.GetUris(), Uploads: spec.GetUploads(), Secrets: spec.GetSecrets(),
		Container: spec.GetContainer(), User: spec.GetUser(),
	})
	for _, secret := range start.GetSecrets() {
		secret.Value = ""
	}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(start) // A spec that was received can be sent.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
