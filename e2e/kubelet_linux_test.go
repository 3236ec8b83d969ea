//go:build kubernetes && kubelet

package e2e

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// guideBlock is the deploy guide's commands that have some text among them.
func guideBlock(text string) string {
	return regexp.MustCompile("```sh\n([^`]*" + regexp.QuoteMeta(text) + "[^`]*)```").FindStringSubmatch(readFile("../docs/guides/deploy.md"))[1]
}

func (n *realNode) expect(script, want string) {
	n.t.Helper()
	if got := n.run(script); !strings.Contains(got, want) {
		n.t.Fatalf("%s printed no %q:\n%s", script, want, got)
	}
}

// A pod that crashes until its peers are there also ends up ready.
func (n *realNode) expectNoRestarts() {
	n.t.Helper()
	counts := n.run(`kubectl -n tender get pods --output 'jsonpath={..restartCount}'`)
	same(n.t, "no restarts in "+counts, regexp.MustCompile(`^0( 0)+$`).MatchString(counts), true)
}

const wordcount = "tender run examples/wordcount/workflow.yaml"

func TestKubeletRunsTheTryOverlay(t *testing.T) {
	n := startRealNode(t)
	for _, name := range []string{"a", "b"} { // in place of a storage class
		n.run(fmt.Sprintf(`mkdir %[1]s/%[2]s && kubectl create --filename - <<END
{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": %[2]q}, "spec": {
	"capacity": {"storage": "2Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": "%[1]s/%[2]s"},
	"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}]}}}}
END`, n.dir, name))
	}
	_, steps, _ := strings.Cut(guideBlock("deploy/k8s/try"), "\n") // the node has the image
	start := strings.Index(steps, "kubectl -n tender port-forward")
	forward, hello, _ := strings.Cut(steps[start:], "\n")
	connect := func() {
		n.run("(" + forward + "\n) >/dev/null 2>&1 &")
		n.await("tender list")
	}
	n.run(steps[:start])
	connect()
	n.expect(hello, "hello\n")
	n.expect(wordcount, "\n64\n")
	n.expect("tender run -- sh -c 'echo $(id -u) $(touch /file 2>&1)'", "65534 touch: /file: Read-only file system")
	n.expectNoRestarts()

	// The volumes outlive the pods.
	n.run(`kubectl -n tender delete pods --selector 'app.kubernetes.io/component in (postgres, offer-broker)'
		kubectl -n tender rollout status deployment`)
	n.await("tender logs 1 | grep -x hello")
	n.expect(wordcount, "\n64\n")
	n.expectNoRestarts()
	n.run("kubectl delete namespace tender")
}

// startPeers runs the Postgres and the Mesos that the production overlay names. One secret opens both.
func (n *realNode) startPeers(secret string) {
	n.t.Helper()
	if realMesos == "" {
		n.t.Fatal("TENDER_E2E_MESOS must name the directory of mesos-master and mesos-agent")
	}
	writeFiles(n.t, n.dir, map[string]string{"credentials": fmt.Sprintf(`{"credentials": [{"principal": "tender", "secret": %q}]}`, secret)})
	n.await(`kubectl run db --image ` + postgresImage + ` --env PGDATA=/tmp/data --env POSTGRES_PASSWORD=` + secret +
		` --overrides '{"spec": {"hostNetwork": true, "securityContext": {"runAsUser": 999}}}'`)
	n.run(fmt.Sprintf(`cd %s
		%s/mesos-master --ip=10.0.0.1 --hostname=mesos.example --work_dir=/var/lib/master --credentials=credentials \
			--authenticate_http_frameworks --http_framework_authenticators=basic >master.log 2>&1 &
		%[2]s/mesos-agent --ip=10.0.0.1 --hostname=mesos.example --work_dir=/var/lib/agent --fetcher_cache_dir=/var/lib/cache \
			--docker_store_dir=/var/lib/images --master=10.0.0.1:5050 --resources='cpus:4;mem:4096' >agent.log 2>&1 &`, n.dir, realMesos))
}

func TestKubeletRunsTheProductionOverlay(t *testing.T) {
	n, dir, secret := startRealNode(t), t.TempDir(), rand.Text()
	n.env = []string{"DATABASE_URL=postgres://postgres:" + secret + "@db.example/postgres", "MESOS_SECRET=" + secret}
	n.run("ctr --namespace k8s.io images tag " + tenderImage + " registry.example/tender:dev")
	n.run("cd " + dir + "\n" + guideBlock("kubectl create namespace"))
	n.run("install -m 644 " + dir + "/tls.crt /run/authorities && mount --bind /run/authorities /etc/ssl/certs/ca-certificates.crt") // for the agent
	n.startPeers(secret)
	n.run(guideBlock("kubectl apply -k deploy/k8s/production"))
	// In place of a cloud. The address is then kube-proxy's to serve.
	n.run(`kubectl -n tender patch service job-queue --subresource status --patch '{"status": {"loadBalancer": {"ingress": [{"ip": "10.0.0.2"}]}}}'`)
	n.env = []string{"TENDER_SERVER=https://tender.example:7070", "TENDER_TLS_CA=" + dir + "/tls.crt", "TENDER_TOKEN=" + strings.TrimSpace(readFile(dir+"/admin"))}
	n.await("tender list")
	n.expect("cd "+dir+"\n"+guideBlock("tender run --upload note"), "hello\n")
	n.expect(wordcount, "\n64\n")

	n.run(`cd ` + dir + `
		echo "users: [{name: admin, role: admin, tokens: ['$(tender token next)']}]" > access.yaml` + "\n" + guideBlock("--dry-run=client"))
	n.await("TENDER_TOKEN=$(cat " + dir + "/next) tender list")
	n.env = append(n.env, "TENDER_TOKEN="+strings.TrimSpace(readFile(dir+"/next")))
	n.expectNoRestarts()

	const ledger = "/run/task/ledger"
	n.run("mkdir -m 777 /run/task")
	id := strings.TrimSpace(n.run("tender submit -- sh -c 'id -un >>" + ledger + "; until [ -e /run/task/go ]; do sleep 1; done' 2>/dev/null"))
	n.await("test -s " + ledger)
	n.run("kubectl -n tender rollout restart deployment && kubectl -n tender rollout status deployment")
	n.run("touch /run/task/go && tender wait " + id)
	same(t, "the attempts, by their user", n.run("cat "+ledger), "nobody\n")
	n.expectNoRestarts()
}
