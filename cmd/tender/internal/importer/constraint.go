package importer

import (
	"regexp"
	"strings"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
)

// plainValues matches a pattern that only lists values, such as a|b.
var plainValues = regexp.MustCompile(`^(?:[\w.:/-]|\\\.)+(?:\|(?:[\w.:/-]|\\\.)+)*$`)

func (j *job) constrain(c *tenderv1.Constraint) { j.spec.Constraints = append(j.spec.Constraints, c) }

// like takes one of Java's patterns. To RE2, the && that intersects classes is two characters.
func (j *job) like(f field, attribute, pattern string) {
	if _, err := validation.Pattern(pattern); err != nil || pattern == "" || strings.Contains(pattern, "&&") {
		f.hold("is not carried over: %.100q does not mean the same in RE2, so write it anew as `like`", pattern)
		return
	}
	j.constrain(&tenderv1.Constraint{Attribute: attribute, Like: pattern})
}

func (j *job) unlike(f field, attribute, pattern string) {
	if !plainValues.MatchString(pattern) {
		f.hold("is not carried over: no pattern can be negated, so give `not_in` the values of %.100q that match %.100q", attribute, pattern)
		return
	}
	if strings.Count(pattern, ".") > strings.Count(pattern, `\.`) {
		f.warn("became `not_in`, where a dot is only a dot")
	}
	j.constrain(&tenderv1.Constraint{Attribute: attribute, NotIn: strings.Split(strings.ReplaceAll(pattern, `\`, ""), "|")})
}
