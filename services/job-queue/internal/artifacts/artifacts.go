// Package artifacts tells agents where to fetch uploads, secrets and Tender's own executor.
package artifacts

import (
	"regexp"
	"slices"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/platform/trust"
)

// The paths that agents fetch from. Mesos names a file after a URL's last part, and
// unpacks it by that name.
const (
	Prefix       = "/fetch/"
	UploadsPath  = Prefix + "uploads/"  // then TOKEN/ID.tar.gz
	ExecutorPath = Prefix + "executor/" // then KEY/tender-executor
)

// Source is where agents fetch from.
type Source struct {
	// URL reaches the job-queue, and does not end in a slash.
	URL      string
	Executor *Executable
	// Identity is nil unless the job-queue has TLS.
	Identity *trust.Identity
	// MaxOutputBytes is for one task.
	MaxOutputBytes int64
}

// Upload is what a launch needs of an archive.
type Upload struct {
	Token string
	// OutsideASCII is set if Mesos's fetcher cannot unpack it.
	OutsideASCII bool
}

// Prepare makes a spec ready to launch, given its uploads by id, and the executor's salt.
func (s Source) Prepare(spec *tenderv1.JobSpec, uploads map[string]Upload, salt string) error {
	extract := true
	for _, id := range spec.GetUploads() {
		// What the fetcher leaves packed is unpacked later, and so must the rest be, whose files replace its own.
		extract = extract && !uploads[id].OutsideASCII
		url := s.URL + UploadsPath + uploads[id].Token + "/" + jobspec.ArchiveName(id)
		spec.Uris = append(spec.Uris, &tenderv1.Uri{Url: url, Extract: new(extract), Cache: true})
	}
	lines := jobspec.UsesLineExecutor(spec)
	if !lines && !jobspec.Wrapped(spec) {
		return nil
	}
	key, err := s.Executor.Key(salt)
	if err != nil {
		return err
	}
	_, spec.Secrets = jobspec.SplitSecrets(spec)
	spec.Uris = append(spec.Uris, &tenderv1.Uri{
		Url: s.URL + ExecutorPath + key + "/" + jobspec.ExecutorFile, Extract: new(false), Executable: true, Cache: true,
	})
	if lines {
		useLineExecutor(spec)
	}
	return nil
}

func useLineExecutor(spec *tenderv1.JobSpec) {
	program := spec.GetArgs()
	if len(program) == 0 {
		program = []string{"/bin/sh", "-c", spec.GetCommand()}
	}
	// The shell only finds the sandbox, which need not be the working directory.
	spec.Executor.Args = slices.Concat([]string{"/bin/sh", "-c", `exec "$MESOS_SANDBOX/` + jobspec.ExecutorFile + `" "$@"`, jobspec.ExecutorFile}, program)
	if jobspec.UsesDocker(spec.GetContainer()) {
		spec.Container.Parameters = append(spec.Container.Parameters, executorParameters(spec)...)
	}
}

// executorParameters clear the image's entry point, which the executor's args would follow, and
// replace its user with root, since the executor writes in the sandbox.
func executorParameters(spec *tenderv1.JobSpec) []*tenderv1.Parameter {
	parameters := []*tenderv1.Parameter{{Key: "entrypoint"}}
	if spec.GetUser() == "" && !jobspec.HasParameter(spec.GetContainer(), "user") {
		parameters = append(parameters, &tenderv1.Parameter{Key: "user", Value: "0"})
	}
	return parameters
}

// MaskedLength is how far before a byte Mask must begin, to hide it if it is a token's.
const MaskedLength = int64(len(UploadsPath)) + 36

// A token may be cut short by the end of a read.
var (
	tokenInURL = regexp.MustCompile(UploadsPath + `[0-9a-f-]{1,36}`)
	hexDigit   = regexp.MustCompile(`[0-9a-f]`)
)

// Mask hides uploads' tokens in what the fetcher wrote, and keeps its length.
func Mask(text string) string {
	return tokenInURL.ReplaceAllStringFunc(text, func(url string) string {
		return UploadsPath + hexDigit.ReplaceAllLiteralString(url[len(UploadsPath):], "x")
	})
}
