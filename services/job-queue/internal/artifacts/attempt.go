package artifacts

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

// The paths that serve one attempt. TOKEN/ATTEMPT follows.
const (
	// AttemptsPath is where Tender's own executor and its wrapper fetch and store pieces.
	AttemptsPath = Prefix + "attempts/"
	SecretsPath  = Prefix + "secrets/"
)

func sign(text, salt string) []byte {
	mac := hmac.New(sha256.New, []byte(salt))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// AttemptToken is the secret in an attempt's URL under AttemptsPath.
func AttemptToken(attemptID, salt string) string {
	return hex.EncodeToString(sign(attemptID, salt)[:16])
}

// SecretsToken is the secret in an attempt's URL under SecretsPath. Mesos shows it, so it opens nothing else.
func SecretsToken(attemptID, salt string) string { return AttemptToken("secrets of "+attemptID, salt) }

// SecretsKey encrypts the secrets that an attempt fetches, since they pass through its sandbox.
func SecretsKey(attemptID, salt string) string {
	return hex.EncodeToString(sign("key of "+attemptID, salt))
}

// SecretsFetch tells an attempt how to get its secrets.
func (s Source) SecretsFetch(attemptID, salt string) *controlv1.SecretsFetch {
	return &controlv1.SecretsFetch{Url: s.URL + SecretsPath + SecretsToken(attemptID, salt) + "/" + attemptID, Key: SecretsKey(attemptID, salt)}
}

// LineTask tells a task of Tender's own executor how to reach the job-queue, and encodes it.
func (s Source) LineTask(task *controlv1.LineTask, attemptID, salt string) ([]byte, error) {
	task.Url, task.Certificates = s.reach(attemptID, salt)
	return proto.Marshal(task)
}

// Transfers tells an attempt which files to fetch and store. It is nil if there are none.
func (s Source) Transfers(spec *tenderv1.JobSpec, attemptID, salt string) *controlv1.Transfers {
	if !jobspec.TransfersFiles(spec) {
		return nil
	}
	t := &controlv1.Transfers{Outputs: spec.GetOutputs(), Parents: map[int32]string{}, MaxBytes: s.MaxOutputBytes}
	t.Url, t.Certificates = s.reach(attemptID, salt)
	for entry, d := range spec.GetAfter() {
		if d.GetOutputs() {
			t.Parents[int32(entry)] = jobspec.InputDirectory(d)
		}
	}
	return t
}

func (s Source) reach(attemptID, salt string) (url string, certificates [][]byte) {
	if s.Identity != nil {
		certificates = s.Identity.Certificate().Certificate
	}
	return s.URL + AttemptsPath + AttemptToken(attemptID, salt) + "/" + attemptID, certificates
}
