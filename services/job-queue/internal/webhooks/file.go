package webhooks

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/platform/metrics"
	"github.com/tender-scheduler/tender/internal/platform/trust"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

// shortestKey is in bytes, as Standard Webhooks has it.
const shortestKey = 24

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

type webhook struct {
	url    string
	format tenderv1.WebhookFormat
	key    []byte // It may be empty for Slack, which checks no signature.
	ui     string
}

// File is the webhooks of a file, which it follows as that changes.
type File struct {
	byName trust.Reloaded[map[string]webhook]
}

// Load reads a file. With no path there are no webhooks.
func Load(log *slog.Logger, path string, registry prometheus.Registerer) (*File, error) {
	var f File
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tender_webhook_file_ok", Help: "Whether the file of webhooks, if there is one, can be used as it is now.",
	}, func() float64 { return metrics.Bool(f.byName.Current()) }))
	return &f, f.byName.Start(log, func() (map[string]webhook, error) {
		if path == "" {
			return nil, nil
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--webhook-file: %w", err)
		}
		webhooks, err := parse(data)
		if err != nil {
			return nil, fmt.Errorf("--webhook-file: %w", err)
		}
		return webhooks, nil
	})
}

// Check refuses the names that the file lacks. The list is the field notify of what stands at path.
func (f *File) Check(path string, list []*tenderv1.Notify) error {
	var problems validation.Error
	for i, notify := range list {
		if _, ok := f.byName.Get()[notify.GetWebhook()]; !ok {
			problems.Add(validation.Index(validation.Join(path, "notify"), i),
				fmt.Sprintf("there is no webhook %q: an admin defines them in the job-queue's --webhook-file", notify.GetWebhook()))
		}
	}
	return problems.OrNil()
}

// parse quotes nothing of the file in its errors, since a URL may be a secret.
func parse(data []byte) (map[string]webhook, error) {
	documents, err := yamlproto.Parse(data)
	if err != nil {
		return nil, err
	} else if len(documents) != 1 { // It is empty while it is being written.
		return nil, errors.New("it must hold one YAML document: for no webhooks, write `webhooks: []`")
	}
	var file controlv1.WebhookFile
	d := documents[0]
	if problems := validation.Problems(d.Unmarshal(&file)); len(problems) > 0 {
		return nil, fmt.Errorf("line %d: expected ui and webhooks, a list of name, url, secret and format (json or slack), with no key twice and no invisible character", d.Line(problems[0].Field))
	} else if file.GetUi() != "" && (!isHTTP(file.GetUi()) || strings.ContainsAny(file.GetUi(), "?#<>|")) {
		return nil, fmt.Errorf("line %d: ui must be a URL such as https://tender.example", d.Line("ui"))
	}
	webhooks := map[string]webhook{}
	for i, entry := range file.GetWebhooks() {
		key, unread := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(entry.GetSecret()), "whsec_"))
		hook := webhook{strings.TrimSpace(entry.GetUrl()), cmp.Or(entry.GetFormat(), tenderv1.WebhookFormat_WEBHOOK_FORMAT_JSON), key, strings.TrimRight(file.GetUi(), "/")}
		refuse := func(field, rule string) (map[string]webhook, error) {
			return nil, fmt.Errorf("line %d: %s must be %s", d.Line(validation.Join(validation.Index("webhooks", i), field)), field, rule)
		}
		switch _, taken := webhooks[entry.GetName()]; {
		case !validName.MatchString(entry.GetName()):
			return refuse("name", "1 to 63 letters, digits, '.', '_' or '-', and start with a letter or digit")
		case taken:
			return refuse("name", "another than that of an earlier webhook")
		case !isHTTP(hook.url):
			return refuse("url", "an http or https URL")
		case (entry.GetSecret() != "" || hook.format == tenderv1.WebhookFormat_WEBHOOK_FORMAT_JSON) && (unread != nil || len(key) < shortestKey):
			return refuse("secret", "24 bytes or more in base64, as `openssl rand -base64 32` prints; only `format: slack` needs none")
		}
		webhooks[entry.GetName()] = hook
	}
	return webhooks, nil
}

func isHTTP(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && !strings.Contains(text, " ")
}
