package executor

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// environment is what an agent tells the executors that it starts.
type environment struct {
	endpoint, frameworkID, executorID string
	// token is empty unless the agent authenticates executors.
	token string
	// recoveryTimeout is zero if the framework does not checkpoint.
	recoveryTimeout time.Duration
	maxBackoff      time.Duration
	// gracePeriod is the time from SHUTDOWN to SIGKILL.
	gracePeriod time.Duration
}

func readEnvironment(getenv func(string) string) (environment, error) {
	var first error
	required := func(name string) string {
		if getenv(name) == "" {
			first = cmp.Or(first, fmt.Errorf("%s is not set: this program is an executor, for a Mesos agent to start", name))
		}
		return getenv(name)
	}
	duration := func(name, fallback string) time.Duration {
		d, ok := parseDuration(cmp.Or(getenv(name), fallback))
		if !ok {
			first = cmp.Or(first, fmt.Errorf("%s is %q, which is not a duration such as 5secs", name, getenv(name)))
		}
		return d
	}
	env := environment{
		endpoint:        required("MESOS_AGENT_ENDPOINT"),
		frameworkID:     required("MESOS_FRAMEWORK_ID"),
		executorID:      required("MESOS_EXECUTOR_ID"),
		token:           getenv("MESOS_EXECUTOR_AUTHENTICATION_TOKEN"),
		recoveryTimeout: duration("MESOS_RECOVERY_TIMEOUT", "0secs"),
		maxBackoff:      max(duration("MESOS_SUBSCRIPTION_BACKOFF_MAX", "2secs"), time.Millisecond),
		gracePeriod:     duration("MESOS_EXECUTOR_SHUTDOWN_GRACE_PERIOD", "5secs"),
	}
	if first == nil && getenv("TENDER_CHILD_OF") == env.executorID {
		return env, errors.New("this program is an executor, and Tender's own executor has started it to answer lines: give it as the job's executor.command, not as its command")
	}
	return env, first
}

var units = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "secs": time.Second,
	"mins": time.Minute, "hrs": time.Hour, "days": 24 * time.Hour, "weeks": 7 * 24 * time.Hour,
}

// parseDuration reads Mesos's notation, such as 1.5mins.
func parseDuration(text string) (time.Duration, bool) {
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit, known := units[text[len(number):]]
	count, err := strconv.ParseFloat(number, 64)
	return time.Duration(count * float64(unit)), known && err == nil && count >= 0
}
