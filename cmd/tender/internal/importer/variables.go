package importer

import (
	"regexp"
	"slices"
	"strings"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// variables are those that the other program gave every task.
type variables struct {
	// fixed has the values that are the same in each run.
	fixed map[string]string
	// changing has, for each of the others, what to use instead.
	changing map[string]string
}

const (
	insteadOfTaskID = "$TENDER_ATTEMPT_ID"
	insteadOfHost   = "$(hostname), unless the container has a network of its own"
)

// HOST is too common a word to count without a $. The other names count anywhere, as in a script's os.environ.
var mention = regexp.MustCompile(`\$\{?(HOST)\b|\b((?:CHRONOS|MARATHON|MESOS|mesos)_\w+)`)

// provide sets the variables that a job's command names, or holds the job if it cannot.
func (v variables) provide(j *job, command field) {
	var names []string
	for _, match := range mention.FindAllStringSubmatch(j.spec.GetCommand()+" "+strings.Join(j.spec.GetArgs(), " "), -1) {
		names = append(names, match[1]+match[2])
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		isSecret := func(s *tenderv1.Secret) bool { return s.GetEnv() == name }
		if _, own := j.spec.GetEnv()[name]; own || slices.ContainsFunc(j.spec.GetSecrets(), isSecret) {
			continue
		}
		if value, ok := v.fixed[name]; ok {
			j.spec.Env[name] = value
		} else if instead, ok := v.changing[name]; ok {
			command.hold("uses %s, which Tender does not set: use %s", name, instead)
		}
	}
}

// javaDouble writes an amount as tasks saw it.
func javaDouble(number float64) string {
	if text := decimal(number); strings.Contains(text, ".") {
		return text
	}
	return decimal(number) + ".0"
}
