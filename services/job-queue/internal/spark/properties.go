package spark

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// properties reads values as Spark does, and collects what is wrong with them. A
// value that is wrong reads as its default.
type properties struct {
	values   map[string]string
	problems []string
}

func (p *properties) refuse(key, format string, args ...any) {
	if problem := fmt.Sprintf("%.200s: %s", key, fmt.Sprintf(format, args...)); !slices.Contains(p.problems, problem) {
		p.problems = append(p.problems, problem)
	}
}

func (p *properties) err() error {
	if len(p.problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(p.problems[:min(len(p.problems), 10)], "; "))
}

func (p *properties) text(key string) string { return strings.TrimSpace(p.values[key]) }

func (p *properties) list(key string) []string { return split(p.values[key], ",") }

// split trims the items, and leaves out empty ones.
func split(text, separator string) (items []string) {
	for item := range strings.SplitSeq(text, separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// under is the values whose keys have a prefix, by the rest of the key.
func (p *properties) under(prefix string) map[string]string {
	values := map[string]string{}
	for key, value := range p.values {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			values[rest] = value
		}
	}
	return values
}

// choice takes any letter case. The first choice is the default.
func (p *properties) choice(key string, choices ...string) string {
	value := strings.ToLower(p.text(key))
	if slices.Contains(choices, value) {
		return value
	} else if value != "" {
		p.refuse(key, "%.40q is not %s", p.text(key), strings.Join(choices, " or "))
	}
	return choices[0]
}

func (p *properties) flag(key string) bool { return p.choice(key, "false", "true") == "true" }

func (p *properties) number(key string, absent float64) float64 {
	if p.text(key) == "" {
		return absent
	}
	n, err := strconv.ParseFloat(p.text(key), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		p.refuse(key, "%.40q is not a number", p.text(key))
		return absent
	}
	return n
}

func (p *properties) whole(key string, least, absent int32) int32 {
	if p.text(key) == "" {
		return absent
	}
	n, err := strconv.ParseInt(p.text(key), 10, 32)
	if err != nil || int32(n) < least {
		p.refuse(key, "%.40q is not a whole number of at least %d", p.text(key), least)
		return absent
	}
	return int32(n)
}

var sizePattern = regexp.MustCompile(`^(\d+)(b|[kmgtp]b?)?$`)

// mebibytes reads a size, whose unit is bare if it has none.
func (p *properties) mebibytes(key string, bare byte, absent float64) float64 {
	if p.text(key) == "" {
		return absent
	}
	parts := sizePattern.FindStringSubmatch(strings.ToLower(p.text(key)))
	if parts == nil {
		p.refuse(key, "%.40q is not a size such as 512m or 2g", p.text(key))
		return absent
	}
	amount, _ := strconv.ParseFloat(parts[1], 64) // one that overflows is refused as too large
	unit := (parts[2] + string(bare))[0]
	return math.Floor(amount * math.Pow(1024, float64(strings.IndexByte("bkmgtp", unit)-2)))
}

// labels reads key:value,… in which a backslash protects a comma or a colon.
func (p *properties) labels(key string) map[string]string {
	// No value has a NUL byte, so it can stand in for what is protected.
	hide, show := strings.NewReplacer(`\,`, "\x00c", `\:`, "\x00k"), strings.NewReplacer("\x00c", ",", "\x00k", ":")
	labels := map[string]string{}
	for _, item := range split(hide.Replace(p.values[key]), ",") {
		parts := strings.Split(item, ":")
		if len(parts) != 2 || parts[0] == "" {
			p.refuse(key, `%.40q is not key:value; write a comma or colon within either as \, or \:`, show.Replace(item))
			continue
		}
		labels[show.Replace(parts[0])] = show.Replace(parts[1])
	}
	return labels
}

// checkKeys refuses what cannot be passed on, and Tender's own keys if they are misspelled.
func (p *properties) checkKeys(own ...string) {
	for _, key := range slices.Sorted(maps.Keys(p.values)) {
		switch {
		case key == "" || strings.ContainsAny(key, "=\x00"):
			p.refuse(strconv.Quote(key), "a property's name must not be empty or contain '=' or a NUL byte")
		case strings.ContainsRune(p.values[key], 0):
			p.refuse(key, "must not contain a NUL byte")
		case strings.HasPrefix(key, ownPrefix) && !slices.Contains(own, key):
			p.refuse(key, "unknown here; expected %s. A submission and the job-queue each have their own", strings.Join(own, " or "))
		}
	}
}
