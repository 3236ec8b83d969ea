package webhooks

import (
	"io"
	"net"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestAFilesErrorsNameTheLineAndQuoteNothing(t *testing.T) {
	const slack = "{name: a, format: slack, url: 'https://h/hunter2'}"
	for entries, cause := range map[string]string{
		"{name: a, url: 'https://h/hunter2'}":                  "line 2: secret must be",
		"{name: a, url: 'https://h/', secret: hunter22}":       "line 2: secret must be",
		"{name: a, format: slack, url: h/hunter2}":             "line 2: url must be",
		"{name: a, format: 'https://h/hunter2'}":               "line 2: expected",
		"{name: a, url:hunter2}":                               "line 2: expected",
		"{name: 'https://h/hunter2'}":                          "line 2: name must be",
		slack + "\n- " + slack:                                 "line 3: name must be another",
		slack + "\nui: 'https://h/<!channel>hunter2'":          "line 3: ui must be",
		"{name: a, format: slack, url: 'https://h/ hunter2 '}": "line 2: url must be",
	} {
		if _, err := parse([]byte("webhooks:\n- " + entries)); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", entries, err, cause)
		}
	}
}

func TestAFailureToConnectDoesNotShowTheURL(t *testing.T) {
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		conn := testkit.Must(listener.Accept())
		defer conn.Close()
		_, _ = io.Copy(conn, conn) // It echoes the request.
	}()
	err := webhook{url: "http://u:hunter2@" + listener.Addr().String() + "/hunter2"}.post(t.Context(), newClient(), "id", &tenderv1.Notice{})
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
}

func TestUsersTextStaysTextInAChat(t *testing.T) {
	got := chatText(&tenderv1.Notice{
		End: tenderv1.End_END_FAILED, Owner: "a@b", Schedule: "s", ScheduledAt: &timestamppb.Timestamp{Seconds: 60},
		Jobs: []*tenderv1.EndedJob{{
			Id: "7", Name: "`\n<!channel> <http://x|y>&lt;\u202e", State: tenderv1.JobState_JOB_STATE_FAILED, Tasks: &tenderv1.TaskCounts{Failed: 2, Succeeded: 3},
		}},
	}, "https://t")
	const want = "Schedule `s` of `a＠b`: the run for 1970-01-01T00:01:00Z failed.\n" +
		"<https://t/ui/jobs/7|Job 7> (`' ‹!channel› ‹http://x|y›＆lt; `) failed: 2 of its tasks failed, and 3 succeeded."
	if got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}
