package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var notInScheduleName = regexp.MustCompile(`[^\w.-]+`)

// rename gives each schedule a valid name, which as a file's differs from the others in more than letter case.
func rename(workflows []workflow) {
	// A name that is valid as it is stays with its job, whichever comes first.
	taken := map[string]*timing{}
	for _, w := range workflows {
		for i := range w[0].timings {
			if t := &w[0].timings[i]; validName(t.name) == t.name {
				taken[strings.ToLower(t.name)] = cmp.Or(taken[strings.ToLower(t.name)], t)
			}
		}
	}
	for _, w := range workflows {
		for i := range w[0].timings {
			t := &w[0].timings[i]
			name := validName(t.name)
			for n := 2; cmp.Or(taken[strings.ToLower(name)], t) != t; n++ {
				name = fmt.Sprintf("%.120s-%d", validName(t.name), n)
			}
			if taken[strings.ToLower(name)] = t; name != t.name {
				w[0].name.warn("the schedule is named %s, since %.200q is no valid name or is too like another", name, t.name)
				t.name = name
			}
		}
	}
}

func validName(name string) string {
	return fmt.Sprintf("%.128s", cmp.Or(strings.TrimLeft(notInScheduleName.ReplaceAllString(name, "-"), "._-"), "job"))
}
