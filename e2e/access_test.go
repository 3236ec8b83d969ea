package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/internal/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/trust/trusttest"
)

func TestUsersWorkWithTheirTokens(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mint := func(user string) string {
		p := spawn(t, "tender", "token", dir+"/"+user)
		same(t, "the exit code", p.wait(), 0)
		return p.await(`(sha256:[0-9a-f]{64})`)
	}
	const vicsToken = "a-plain-token-for-the-viewer"
	trusttest.Write(t, dir+"/access.yaml", fmt.Sprintf(`users:
- {name: ada, role: submitter, queues: [default], tokens: [%q]}
- {name: vic, role: viewer, tokens: [%s]}`, mint("ada"), vicsToken))
	trusttest.Write(t, dir+"/vic", "\uFEFF"+vicsToken+"\r\n")
	trusttest.Write(t, dir+"/lines", "world\n")
	mint("stranger")
	dev := spawn(t, "tender", "dev", "--listen", anyPort, "--database", dbtest.New(t), "--access-file", dir+"/access.yaml")
	server := dev.await(`Tender is ready at (\S+)\.`)

	for _, step := range []struct {
		line, output string
		code         int
	}{
		{"tender token DIR/ada", "file exists", 1},
		{"tender list", "put yours in TENDER_TOKEN, or in a file for --token-file", 1},
		{"tender list --token-file DIR/stranger", "the token is not known", 1},
		{"TENDER_TOKEN=" + vicsToken + " tender whoami", `User +vic\nRole +viewer`, 0},
		{"tender run --token-file DIR/ada --env A=hush -- printenv A", "hush", 0},
		{"tender map --token-file DIR/ada --inputs DIR/lines -- sed -u s/^/hello/", "helloworld", 0},
		{"tender status 1 --token-file DIR/vic", `Owner +ada \(what it runs`, 0},
		{"tender list --mine --token-file DIR/ada", `printenv A\s+ada`, 0},
		{"tender list --owner ada --token-file DIR/vic", `1/1.*ada`, 0},
		{"tender logs 1 --token-file DIR/vic", "job 1 belongs to ada", 1},
		{"tender kill 1 --token-file DIR/ada", "", 0},
		{"tender submit --token-file DIR/vic -- true", "vic is a viewer", 1},
	} {
		words := strings.Fields("TENDER_SERVER=" + server + " " + step.line)
		for i := range words {
			words[i] = strings.Replace(words[i], "DIR", dir, 1)
		}
		p := spawn(t, words...)
		p.await(step.output)
		same(t, "the exit code of "+step.line, p.wait(), step.code)
	}
	dev.await(`msg=change .*user=ada call=KillJob job=1`)

	// A watcher goes on with the token that its file holds when the old one ends.
	watcher := spawn(t, "tender", "events", "--server", server, "--token-file", dir+"/vic")
	watcher.await("submitted")
	const nextToken = "the-next-token-of-the-viewer"
	trusttest.Write(t, dir+"/vic", nextToken)
	trusttest.Write(t, dir+"/access.yaml", "users: [{name: vic, role: admin, tokens: ["+nextToken+"]}]")
	dev.await("read the access file again")
	same(t, "submitting", spawn(t, "tender", "submit", "--server", server, "--token-file", dir+"/vic", "--", "true").wait(), 0)
	watcher.await(`job 3`)
}
