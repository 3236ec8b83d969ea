//go:build browser

package ui_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestALogIsFollowedAndOnlyItsEndIsReadAtFirst(t *testing.T) {
	u := start(t)
	gate := filepath.Join(t.TempDir(), "gate")
	u.submit("command: TEXT", fmt.Sprintf("echo early; echo aside >&2; until [ -e %s ]; do sleep 0.05; done; seq 300000", gate))
	u.open("/ui/jobs/1")
	u.sees(".log", "early")
	testkit.Must(0, os.WriteFile(gate, nil, 0o600))
	u.sees(".log", "299999\n300000\n")
	u.await("(log => log.scrollHeight - log.scrollTop - log.clientHeight < 4)(document.querySelector('.log'))")
	u.sees("#state", "Succeeded")
	u.open("/ui/jobs/1")
	u.sees(".log", "299999\n300000\n")
	u.await("performance.getEntriesByType('resource').every(r => r.decodedBodySize < 500000)")
	u.tabTo("a[href*='stream=stderr']")
	u.press(kb.Enter)
	u.sees(".log", "aside")
}

func TestAllOfALongLogIsReadInEitherDirection(t *testing.T) {
	u := start(t)
	var whole strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&whole, "%d %s\n", i, strings.Repeat("日", 45))
	}
	source := filepath.Join(t.TempDir(), "source")
	testkit.Must(0, os.WriteFile(source, []byte(whole.String()), 0o600))
	u.submit("command: TEXT", "cat "+source)
	u.open("/ui/jobs/1")
	u.sees("#state", "Succeeded")
	walk := func(button string, ranges ...string) {
		t.Helper()
		for _, shown := range ranges {
			u.click("[aria-label=Log] button", button)
			u.sees("[aria-label=Log] .pager", shown)
		}
		if u.value("document.querySelector('.log').textContent") != whole.String() {
			t.Errorf("%s does not lead to the whole log", button)
		}
	}
	u.open("/ui/jobs/1")
	walk("Earlier", "From 59", "From 8", "All 1.2 MiB")
	u.open("/ui/jobs/1")
	u.click("[aria-label=Log] button", "Start")
	u.sees("[aria-label=Log] .pager", "From 0 B to 512 KiB")
	walk("Later", "to 1 MiB", "All 1.2 MiB")
	if u.download("[aria-label=Log] a[download]") != whole.String() {
		t.Error("the download is not the whole log")
	}
}

func TestAGrowingLogAndItsPageStayPut(t *testing.T) {
	u := start(t)
	dir := t.TempDir()
	file := testkit.Must(os.Create(dir + "/source"))
	defer file.Close()
	write := func(word string, kib int) {
		testkit.Must(file.WriteString(strings.Repeat(strings.Repeat("x", 127)+"\n", 8*kib) + word + "\n"))
		u.sees(".log", word)
	}
	u.submit("count: 6, command: TEXT", fmt.Sprintf("[ $TENDER_TASK_INDEX = 0 ] && exec tail -n +1 -f %s/source; until [ -e %[1]s/gate ]; do sleep 0.05; done", dir))
	u.open("/ui/jobs/1?task=0")
	write("first", 50)
	write("chosen", 50)
	const places = "['.grid', '.log'].map(s => document.querySelector(s).getBoundingClientRect().top).concat(document.querySelector('.log').scrollTop).join()"
	u.value("find('chosen'), document.querySelector('.log').scrollTop = 1000")
	before := u.value(places)
	testkit.Must(0, os.WriteFile(dir+"/gate", nil, 0o600))
	for _, word := range []string{"second", "third", "fourth"} { // more than is kept of a log that nobody reads
		write(word, 400)
	}
	u.sees("[aria-label='Tasks shown']", "Succeeded 5")
	u.await("document.querySelector('.log').textContent.includes('first') && String(getSelection()) === 'chosen' && " + places + " === " + quoted(before))

	u.value("getSelection().empty(), document.querySelector('.log').scrollTop = 1e9")
	write("fifth", 1)
	u.await("!document.querySelector('.log').textContent.includes('first')")
}
