package e2e

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localcluster"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/platform/trust/trusttest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// keptFromMesos checks that no ACCEPT has a secret that begins with "hunter".
func (s *site) keptFromMesos() {
	s.t.Helper()
	for _, call := range s.tap.Calls(scheduler.Call_ACCEPT) {
		sent := string(testkit.Must(call.MarshalJSON()))
		if strings.Contains(sent, "hunter") || strings.Contains(sent, base64.StdEncoding.EncodeToString([]byte("hunter"))) {
			s.t.Errorf("Mesos was sent a secret: %s", sent)
		}
	}
}

func TestMesosIsNotSentSecrets(t *testing.T) {
	s := open(t)
	const secrets = `, secrets: [{env: TOKEN, value: "hunter2\n'$x'"}, {env: BOTH, file: keys/é, value: hunter3}]`
	const show = `echo $TOKEN $BOTH $(cat keys/é) ${TENDER_SECRETS_KEY-no key} $(ls -A | grep -c secrets)`
	const want = "hunter2 '$x' hunter3 hunter3 no key 0\n"
	same(t, "a command", s.stdout(s.succeed(`command: "`+show+`"`+secrets), 0), want)
	same(t, "args", s.stdout(s.succeed(`args: [sh, -c, "`+show+`"]`+secrets), 0), want)
	same(t, "what is left in the sandbox", s.stdout(s.succeed(`args: [ls, -A], secrets: [{env: TOKEN, value: hunter2}]`), 0), "stderr\nstdout\n")
	same(t, "an executor", s.results(s.succeed(`executor: {}, inputs: [a, b], command: "read line; `+show+`"`+secrets)), []string{want, want})
	s.wait(s.submit(`args: [env], container: {image: tender.invalid/none}, at_most_once: true, secrets: [{env: TOKEN, value: hunter2}]`))
	s.keptFromMesos()
}

func TestSecretFilesLeaveWithTheirTaskAndChangeNothingOfItsEnd(t *testing.T) {
	s := open(t)
	const secret = ", secrets: [{file: token, value: hunter2}]"
	for fields, want := range map[string]string{
		`command: "readlink token; exit 3"`:                 "exit code 3",
		`command: "readlink token; kill -ABRT $$"`:          "ended by a signal: Abort",
		`command: "readlink token; sleep 600", timeout: 3s`: "time",
	} {
		id := s.submit(fields + secret)
		s.wait(id)
		attempt := s.tasks(id)[0].GetAttempts()[0]
		mentions(t, attempt.GetReason(), want)
		file := strings.TrimSpace(s.stdout(id, 0))
		_, err := os.Stat(filepath.Dir(file))
		same(t, file+" is gone", filepath.IsAbs(file) && errors.Is(err, fs.ErrNotExist), true)
	}
	s.succeed(`command: "trap '' HUP; kill -HUP $PPID $$; sleep 0.1"` + secret)
	same(t, "a script with no #!", s.stdout(s.succeed(`args: [./script]`+secret+`, uris: [{url: "`+saved(t, "script", "cat token")+`", executable: true}]`), 0), "hunter2")
	missing := s.submit(`args: [./absent]` + secret)
	s.wait(missing)
	same(t, "a missing program", s.tasks(missing)[0].GetAttempts()[0].GetReason(), "exit code 127")

	killed := s.submit(`command: "readlink token; kill -KILL $PPID"` + secret)
	s.wait(killed)
	s.succeed(`command: "test ! -e ` + strings.TrimSpace(s.stdout(killed, 0)) + `"` + secret)
}

func TestAnAttemptWhoseSecretsWereFetchedByAnotherDoesNotStart(t *testing.T) {
	s := open(t)
	var first, second string
	var steal sync.Once
	s.tap.Observe(func(call *scheduler.Call) {
		if call.GetType() == scheduler.Call_ACCEPT {
			steal.Do(func() {
				uris := launched(call)[0].GetCommand().GetURIs()
				get := "GET " + strings.TrimPrefix(uris[len(uris)-1].Value, "http://"+s.queue.address("listen"))
				first, second = s.reply(get, ""), s.reply(get, "")
			})
		}
	})
	id := s.succeed(`command: cat token, at_most_once: true, secrets: [{file: token, value: hunter2}]`)
	steal.Do(func() { t.Error("no ACCEPT came") })
	same(t, "the first fetch is answered, and encrypted", strings.HasPrefix(first, "200 ") && !strings.Contains(first, "hunter"), true)
	mentions(t, second, "404 ", "fetched before")
	stolen := s.tasks(id)[0].GetAttempts()[0]
	same(t, "the first attempt", stolen.GetOutcome(), tenderv1.Outcome_OUTCOME_DROPPED)
	mentions(t, stolen.GetReason(), "could not fetch", "404")
	same(t, "the second", s.stdout(id, 0), "hunter2")
}

func TestSecretReachesItsTaskAndNothingElse(t *testing.T) {
	t.Parallel()
	s := openGuarded(t, "sesame")
	// The first attempt fails, so that a reason and a stderr are stored too.
	id := s.succeed(`command: 'echo "$TOKEN" $(cat keys/token) | tr a-z A-Z; test $TENDER_ATTEMPT = 2', retry: {limit: 1, backoff: 1ms},
		secrets: [{env: TOKEN, value: "hunter2 $x"}, {file: keys/token, value: hunter3}], user: ` + testkit.Must(user.Current()).Username)
	same(t, "stdout", s.stdout(id, 0), "HUNTER2 $X HUNTER3\n")

	readBack := s.wait(id).GetSpec()
	_, refusal := s.Submit(s.ctx, readBack)
	mentions(t, fmt.Sprint(refusal), "secrets[0].value", "a spec that was read back needs it again")
	for what, text := range map[string]string{
		"the job": s.reply("GET /v1/jobs/"+id, ""), "the list": s.reply("GET /v1/jobs", ""), "the tasks": s.reply("GET /v1/jobs/"+id+"/tasks", ""),
		"the events": fmt.Sprint(s.events(&tenderv1.WatchEventsRequest{JobId: id})),
		"the logs":   s.queue.output.String() + s.launcher.output.String() + s.broker.output.String(),
	} {
		if len(text) < 300 || strings.Contains(text, "hunter") || strings.Contains(text, "sesame") {
			t.Errorf("%s: %s", what, text)
		}
	}
}

// openGuarded starts a site that logs all it can, on a local cluster that asks
// for the secret sesame.
func openGuarded(t *testing.T, secret string) *site {
	t.Helper()
	master := testkit.Listen(t)
	cluster := localcluster.Config{Dir: t.TempDir(), Credentials: map[string]string{"tender": "sesame"}}
	testkit.Background(t, func(ctx context.Context) error { return localcluster.Run(ctx, master, cluster) })
	s := &site{t: t, ctx: testkit.Context(t)}
	s.broker = spawn(t, "offer-broker", "--mesos", master.Addr().String(), "--listen", anyPort, "--log-level", "debug",
		"--mesos-principal", "tender", "--mesos-secret-file", saved(t, "secret", "\uFEFF"+secret+"\r\n"))
	s.queue = spawn(t, "TENDER_DATABASE="+dbtest.New(t), "job-queue", "--secret-key-file", trusttest.SecretKeyFile(t, "key"),
		"--listen", anyPort, "--control-listen", anyPort, "--offer-broker", s.broker.address("listen"), "--log-level", "debug")
	s.launcher = spawn(t, "launcher",
		"--job-queue", s.queue.address("control-listen"), "--offer-broker", s.broker.address("listen"), "--listen", anyPort, "--log-level", "debug")
	s.Client = testkit.Must(client.New(s.queue.address("listen")))
	t.Cleanup(func() { s.Close() })
	return s
}

func TestWrongMesosSecretIsNamedAndNotShown(t *testing.T) {
	t.Parallel()
	s := openGuarded(t, "barley")
	const cause = "the secret in --mesos-secret-file is wrong"
	awaitProbe(t, s.broker, cause)
	s.launcher.await(cause)
	same(t, "shown", strings.Contains(s.broker.output.String()+s.launcher.output.String(), "barley"), false)
}
