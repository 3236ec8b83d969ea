package yamlproto

import (
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestMarshalWritesAFileAsPeopleDo(t *testing.T) {
	const text = `name: "12"
count: 0
command: |
  cd work
  make
env:
  A: "null"
  B: "\e[2J"
resources:
  cpus: 0.25
retry:
  backoff: 1m30s
  max_backoff: 2h
  only_on: [1, 75]
timeout: 1h10m
uris:
  - url: /data
    extract: false
placement: spread
executor:
  data: !!binary /w==
after:
  - split
  - job: count
    when: failed
matrix:
  SHARD: [a, "2"]
start_at: 2030-01-31T02:00:00.5Z
`
	var spec tenderv1.JobSpec
	if err := testkit.Must(Parse([]byte(text)))[0].Unmarshal(&spec); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(text, string(testkit.Must(Marshal(&spec)))); diff != "" {
		t.Error(diff)
	}
}

func FuzzMarshalledTextReadsBack(f *testing.F) {
	for _, text := range []string{"", "<<", "~", "! x", "&a", "a: b", "a, b", "a?b", " a\nb", "\na", "a \nb\n\n", "a\r\n", "\u00a0a", "\ufeff", "a\n%YAML 1.2", "a\u2028b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		want := &tenderv1.JobSpec{Name: text, Args: []string{text, text}, Env: map[string]string{text: text}, After: []*tenderv1.Dependency{{Job: text}}}
		data, got := testkit.Must(Marshal(want)), &tenderv1.JobSpec{}
		documents, err := Parse(data)
		if err == nil {
			err = documents[0].Unmarshal(got)
		}
		if diff := cmp.Diff(want, got, protocmp.Transform()); err != nil || diff != "" {
			t.Errorf("%s\n%v\n%s", data, err, diff)
		}
	})
}
