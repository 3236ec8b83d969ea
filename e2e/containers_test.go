package e2e

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// reply is the status code and the body of a REST call.
func (s *site) reply(call, body string) string {
	method, path, _ := strings.Cut(call, " ")
	req := testkit.Must(http.NewRequestWithContext(s.ctx, method, "http://"+s.queue.address("listen")+path, strings.NewReader(body)))
	resp, err := http.DefaultClient.Do(req)
	same(s.t, call, err, nil)
	defer resp.Body.Close()
	return fmt.Sprintf("%d %s", resp.StatusCode, testkit.Must(io.ReadAll(resp.Body)))
}

func saved(t *testing.T, name, text string) (file string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), name)
	same(t, "saving "+name, os.WriteFile(file, []byte(text), 0o600), nil)
	return file
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %s", part, text)
		}
	}
}

func TestExampleContainerReachesMesosWhole(t *testing.T) {
	s := open(t)
	example := strings.Replace(string(testkit.Must(os.ReadFile("../examples/container.yaml"))), "image: ", "image: tender.invalid/", 1)
	mentions(t, s.reply("POST /v1/jobs", example+"at_most_once: true\nuser: app"), "200 ")
	s.wait("1") // it fails, since there is no such image
	task := launched(s.tap.Calls(scheduler.Call_ACCEPT)[0])[0]

	env := map[string]string{}
	for _, variable := range task.GetCommand().GetEnvironment().GetVariables() {
		env[variable.Name] = variable.GetValue()
	}
	var port uint32
	for _, r := range task.Resources {
		if r.Name == "ports" {
			port = uint32(r.GetRanges().GetRange()[0].Begin)
		}
	}
	same(t, "user and port", []string{task.GetCommand().GetUser(), env["PORT0"]}, []string{"app", fmt.Sprint(port)})
	want := &mesos.ContainerInfo{
		Type:         mesos.ContainerInfo_DOCKER.Enum(),
		Volumes:      []mesos.Volume{{ContainerPath: "/frames", HostPath: new("/srv/frames"), Mode: mesos.RO.Enum()}},
		NetworkInfos: []mesos.NetworkInfo{{Name: new("bridge")}},
		Docker: &mesos.ContainerInfo_DockerInfo{
			Image: "tender.invalid/python:3.13-slim", ForcePullImage: new(true), Network: mesos.ContainerInfo_DockerInfo_BRIDGE.Enum(),
			PortMappings: []mesos.ContainerInfo_DockerInfo_PortMapping{{HostPort: port, ContainerPort: 8000, Protocol: new("tcp")}},
			Parameters:   []mesos.Parameter{{Key: "shm-size", Value: "64m"}, {Key: "user", Value: "app"}},
		},
	}
	same(t, "container", string(testkit.Must(task.Container.MarshalJSON())), string(testkit.Must(want.MarshalJSON())))
}

func TestBadConstraintsAreRefusedInFilesRESTAndGRPC(t *testing.T) {
	s := open(t)
	for fields, want := range map[string][]string{
		`"resources": {"gpus": 0.5}`:                            {"resources.gpus", "is not a whole number"},
		`"constraints": [{"attribute": "rack", "near": "a"}]`:   {"constraints[0].near", "expected one of attribute, in, not_in, like, max_per"},
		`"constraints": [{"attribute": "rack", "like": "(a"}]`:  {"constraints[0].like", "missing closing )"},
		`"preferences": [{"attribute": "rack", "like": "a**"}]`: {"preferences[0].like", "invalid nested repetition"},
	} {
		body := `{"command": "true",` + "\n" + fields + `}`
		mentions(t, s.reply("POST /v1/jobs", body), append(want, "400 ")...)
		submit := spawn(t, "tender", "submit", "--server", s.queue.address("listen"), saved(t, "job.json", body))
		same(t, "exit code is 0", submit.wait() == 0, false)
		mentions(t, submit.output.String(), append(want, "job.json:2: ")...)
	}

	// In gRPC, half a GPU and a new operator can only come from another schema.
	half := spec(`command: "true"`)
	half.Resources.ProtoReflect().SetUnknown(protowire.AppendFixed64(protowire.AppendTag(nil, 4, protowire.Fixed64Type), math.Float64bits(0.5)))
	near := spec(`command: "true", constraints: [{attribute: rack}]`)
	near.Constraints[0].ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, 9, protowire.BytesType), "a"))
	for want, bad := range map[string]*tenderv1.JobSpec{
		"resources.gpus: is not of type int32":                         half,
		"constraints[0]: one of in, not_in, like, max_per must be set": near,
		"constraints[0].like: error parsing regexp: missing closing )": spec(`command: "true", constraints: [{attribute: rack, like: "(a"}]`),
	} {
		_, err := s.Jobs.SubmitJob(s.ctx, &tenderv1.SubmitJobRequest{Spec: bad})
		same(t, want, status.Code(err), codes.InvalidArgument)
		mentions(t, err.Error(), want)
	}
	same(t, "jobs stored", len(testkit.Must(s.Jobs.ListJobs(s.ctx, &tenderv1.ListJobsRequest{})).GetJobs()), 0)
}
