//go:build kubernetes

package e2e

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/internal/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testkit"
)

// node runs an overlay's containers as processes, with the manifests' own command lines
// and variables. One rule changes them: an address becomes one on loopback, and a mount
// path becomes a temporary directory. Postgres's address is its whole URL.
type node struct {
	t         *testing.T
	manifests manifests
	// secrets are the files of the Secrets that an operator creates.
	secrets map[string]map[string]string
	tls     *tls.Config
	token   string
	// addresses has what stands for each address that is dialed.
	addresses   map[string]string
	deployments map[string]deployment
	// services lead to their oldest pod, so that each replacement cuts live connections.
	services map[string]*relay
	pods     map[string][]*pod // by Deployment, oldest first
}

type pod struct {
	*process
	container
}

var (
	listenArg = regexp.MustCompile(`^(--[a-z-]*listen)=.*`)
	hostPort  = regexp.MustCompile(`[=/@,]([a-z0-9.-]+):\d{4,5}\b`)
)

// selfSigned is a Secret with Go's test certificate, which names 127.0.0.1.
func selfSigned() map[string]string {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	cert := encode("CERTIFICATE", server.Certificate().Raw)
	key := encode("PRIVATE KEY", testkit.Must(x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)))
	return map[string]string{"tls.crt": cert, "ca.crt": cert, "tls.key": key}
}

func startNode(t *testing.T, overlay string) *node {
	t.Helper()
	n := &node{
		t: t, manifests: render(t, overlay), token: rand.Text(), tls: &tls.Config{RootCAs: x509.NewCertPool()},
		addresses: map[string]string{}, services: map[string]*relay{}, pods: map[string][]*pod{},
	}
	n.secrets = map[string]map[string]string{
		"tender-tls":      selfSigned(),
		"tender-tokens":   {"service": rand.Text(), "metrics": rand.Text()},
		"tender-access":   {"access.yaml": "users: [{name: admin, role: admin, tokens: [" + n.token + "]}]"},
		"tender-database": {"url": dbtest.New(t)},
		"tender-mesos":    {"secret": rand.Text()},
	}
	n.tls.RootCAs.AppendCertsFromPEM([]byte(n.secrets["tender-tls"]["ca.crt"]))
	n.deployments = specsOf[deployment](n.manifests, "Deployment")
	for name, s := range specsOf[service](n.manifests, "Service") {
		n.services[name] = newRelay(t)
		n.addresses[fmt.Sprintf("%s:%d", name, s.Ports[0].Port)] = n.services[name].address
	}
	if overlay == "try" {
		n.startOwnPeers()
	} else {
		n.startOperatorsPeers()
	}
	for name, d := range n.deployments {
		for range d.Replicas {
			n.startPod(name)
		}
	}
	n.route()
	for _, pods := range n.pods {
		for _, p := range pods {
			n.awaitProbes(p)
		}
	}
	return n
}

// startOwnPeers starts the overlay's local cluster, and has the tests' Postgres stand in for its image.
func (n *node) startOwnPeers() {
	env := n.variables(n.deployments["postgres"].Template.Spec.Containers[0])
	url := fmt.Sprintf("postgres://%s:%s@postgres:5432/%s?sslmode=disable", env["POSTGRES_USER"], env["POSTGRES_PASSWORD"], env["POSTGRES_DB"])
	n.addresses[url] = n.secrets["tender-database"]["url"]
	delete(n.deployments, "postgres")

	broker := n.deployments["offer-broker"]
	cluster := n.run(broker, broker.Template.Spec.Containers[1])
	n.addresses[strings.TrimPrefix(cluster.Args[0], "--listen=")] = cluster.address("listen")
}

// startOperatorsPeers gives the overlay's example names a meaning: a Mesos that wants
// a secret and whose agents trust the certificate, and the load balancer.
func (n *node) startOperatorsPeers() {
	dir := n.t.TempDir()
	writeFiles(n.t, dir, n.secrets["tender-tls"])
	writeFiles(n.t, dir, n.secrets["tender-mesos"])
	n.addresses["mesos.example:5050"] = spawn(n.t, "SSL_CERT_FILE="+filepath.Join(dir, "ca.crt"), "tender", "cluster", "--listen", anyPort,
		"--agent", "cpus:2;mem:1024", "--mesos-principal", "tender", "--mesos-secret-file", filepath.Join(dir, "secret")).address("listen")
	n.addresses["tender.example:7070"] = n.services["job-queue"].address
}

func (n *node) variables(c container) map[string]string {
	env := map[string]string{}
	for _, from := range c.EnvFrom {
		maps.Copy(env, n.manifests.configMap(from.ConfigMap.Name))
	}
	for _, v := range c.Env {
		env[v.Name] = cmp.Or(v.Value, n.secrets[v.From.Secret.Name][v.From.Secret.Key])
	}
	return env
}

func (n *node) run(d deployment, c container) *pod {
	var pairs, line []string
	for from, to := range n.addresses {
		pairs = append(pairs, from, to)
	}
	for _, mount := range c.Mounts {
		dir := n.t.TempDir()
		pairs = append(pairs, mount.Path, dir)
		for _, volume := range d.Template.Spec.Volumes {
			if volume.Name == mount.Name {
				writeFiles(n.t, dir, n.secrets[volume.Secret.Name])
			}
		}
	}
	for name, value := range n.variables(c) {
		line = append(line, name+"="+value)
	}
	line = slices.Concat(line, c.Command, c.Args)
	for i, word := range line {
		line[i] = strings.NewReplacer(pairs...).Replace(listenArg.ReplaceAllString(word, "$1="+anyPort))
		if host := hostPort.FindStringSubmatch(line[i]); host != nil && host[1] != "127.0.0.1" {
			n.t.Fatalf("%s: %s names nothing in the manifests", c.Name, word)
		}
	}
	return &pod{spawn(n.t, line...), c}
}

func (n *node) startPod(name string) *pod {
	d := n.deployments[name]
	p := n.run(d, d.Template.Spec.Containers[0])
	n.pods[name] = append(n.pods[name], p)
	return p
}

// listener is where a named port went, by the argument that has its number.
func (p *pod) listener(port string) string {
	for _, arg := range p.Args {
		if flag, ok := strings.CutSuffix(arg, fmt.Sprintf("=:%d", p.port(port))); ok {
			return p.await(`listening\W+` + strings.TrimPrefix(flag, "--") + `\W+(127\.0\.0\.1:\d+)\D`)
		}
	}
	panic(p.Name + " does not listen on its port " + port)
}

func (n *node) route() {
	for name, s := range specsOf[service](n.manifests, "Service") {
		target := ""
		for owner, pods := range n.pods {
			if len(pods) > 0 && s.Selector.match(n.deployments[owner].Template.Metadata.Labels) {
				target = pods[0].listener(s.Ports[0].Target)
			}
		}
		n.services[name].point(target)
	}
}

func (n *node) awaitProbes(p *pod) {
	kubelet := http.Client{Transport: &http.Transport{TLSClientConfig: n.tls, DisableKeepAlives: true}}
	for _, probe := range []httpProbe{p.Liveness, p.Readiness} {
		url := strings.ToLower(cmp.Or(probe.Get.Scheme, "HTTP")) + "://" + p.listener(probe.Get.Port) + probe.Get.Path
		testkit.Eventually(n.t, func() error {
			resp, err := kubelet.Get(url)
			if err != nil {
				return err
			}
			if resp.Body.Close(); resp.StatusCode != http.StatusOK {
				return fmt.Errorf("%s: %s says %s", p.Name, url, resp.Status)
			}
			return nil
		})
	}
}

// replaceOldest follows the Deployment's strategy, with no pause for preStop. Only the
// service's own container is replaced.
func (n *node) replaceOldest(name string) {
	start := func() {
		p := n.startPod(name)
		n.route()
		n.awaitProbes(p)
	}
	if n.deployments[name].Strategy.Type == "Recreate" {
		defer start()
	} else {
		start()
	}
	old := n.pods[name][0]
	n.pods[name] = n.pods[name][1:]
	n.route()
	old.signal(syscall.SIGTERM)
	same(n.t, name+"'s exit code", old.wait(), 0)
}

func (n *node) connect(options ...client.Option) *site {
	s := &site{t: n.t, ctx: testkit.Context(n.t), Client: testkit.Must(client.New(n.services["job-queue"].address, options...))}
	n.t.Cleanup(func() { s.Close() })
	return s
}
