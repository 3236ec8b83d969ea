// Package flags parses flags' values, and defines flags that edit a protobuf message.
package flags

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/platform/duration"
)

// Complete gives a flag its shell completion.
func Complete(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

// RefuseRepeats makes it an error to give a flag twice. It is for filters, where a user
// means the second value to add to the first, and pflag would replace it.
func RefuseRepeats(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		flag := cmd.Flag(name)
		flag.Value = singleValue{flag.Value, flag}
	}
}

type singleValue struct {
	pflag.Value
	flag *pflag.Flag
}

func (v singleValue) Set(text string) error {
	if v.flag.Changed {
		return errors.New("it can be given only once")
	}
	return v.Value.Set(text)
}

// ProtoEnum is a generated enum whose values are numbered from 1, after an unspecified 0.
type ProtoEnum interface {
	~int32
	protoreflect.Enum
}

// enumFlag defines a flag whose text is an enum's value.
func enumFlag[E ProtoEnum](cmd *cobra.Command, name, usage string, set func(text string) error) {
	cmd.Flags().Func(name, usage+": "+strings.Join(enumNames[E](), ", "), set)
	Complete(cmd, name, cobra.FixedCompletions(enumNames[E](), cobra.ShellCompDirectiveNoFileComp))
}

// EnumFunc defines a flag that passes an enum's value to set.
func EnumFunc[E ProtoEnum](cmd *cobra.Command, name, usage string, set func(E)) {
	enumFlag[E](cmd, name, usage, func(text string) error {
		value, err := Enum[E](text)
		set(value)
		return err
	})
}

// EnumsVar defines a flag that may be repeated, or have several values with commas between them.
func EnumsVar[E ProtoEnum](cmd *cobra.Command, values *[]E, name, usage string) {
	enumFlag[E](cmd, name, usage, func(text string) error {
		for word := range strings.SplitSeq(text, ",") {
			value, err := Enum[E](strings.TrimSpace(word))
			if *values = append(*values, value); err != nil {
				return err
			}
		}
		return nil
	})
}

// Enum parses an enum's value, as describe.Enum writes it but in any letter case.
func Enum[E ProtoEnum](text string) (E, error) {
	i := slices.Index(enumNames[E](), strings.ToLower(text))
	if i < 0 {
		return 0, fmt.Errorf("must be one of %s", strings.Join(enumNames[E](), ", "))
	}
	return E(i + 1), nil
}

func enumNames[E ProtoEnum]() (names []string) {
	for number := 1; number < E(0).Descriptor().Values().Len(); number++ {
		names = append(names, describe.Enum(E(number)))
	}
	return names
}

// Text refuses what a protobuf string cannot hold.
func Text(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", errors.New("must be UTF-8")
	}
	return text, nil
}

// Int parses a whole number.
func Int(text string) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("must be within ±%d", math.MaxInt32)
	} else if err != nil {
		return 0, errors.New("must be a whole number")
	}
	return int32(n), nil
}

// maxIndexes is as many tasks as one request may name.
const maxIndexes = 10_000

// Indexes parses tasks' indexes and ranges of them, such as 3,17,20-29.
func Indexes(text string) (indexes []int32, _ error) {
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, badFirst := Int(strings.TrimSpace(from))
		last, badLast := Int(strings.TrimSpace(to))
		if badFirst != nil || badLast != nil || last < first {
			return nil, fmt.Errorf("%q is neither an index from 0 nor a range such as 20-29", part)
		} else if len(indexes)+int(last-first) >= maxIndexes {
			return nil, fmt.Errorf("names more than %d tasks, which is the limit", maxIndexes)
		}
		for i := range last - first + 1 {
			indexes = append(indexes, first+i)
		}
	}
	return indexes, nil
}

// PastTime takes what the API's since does. It also takes a day or a minute, in this machine's time zone.
func PastTime(text string) (string, error) {
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.RFC3339} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at.Format(time.RFC3339Nano), nil
		}
	}
	if ago, err := duration.Parse(text); err != nil || ago < 0 {
		return "", errors.New("must be a length of time before now such as 24h, a day such as 2030-01-31, or a time such as 2030-01-31T02:00:00Z")
	}
	return text, nil
}

// Float parses any number.
func Float(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errors.New("must be a number")
	}
	return n, nil
}

// Duration parses a duration.
func Duration(text string) (*durationpb.Duration, error) {
	d, err := duration.Parse(text)
	return durationpb.New(d), err
}

// Pair is a key and its value.
type Pair struct{ Key, Value string }

// KeyValue parses KEY=VALUE.
func KeyValue(text string) (Pair, error) {
	text, err := Text(text)
	key, value, ok := strings.Cut(text, "=")
	if err == nil && !ok {
		err = errors.New("must be KEY=VALUE")
	}
	return Pair{key, value}, err
}

// Notify parses WEBHOOK[:END,...].
func Notify(text string) (*tenderv1.Notify, error) {
	text, err := Text(text)
	name, ends, hasEnds := strings.Cut(text, ":")
	notify := &tenderv1.Notify{Webhook: name}
	if strings.HasPrefix(ends, "//") {
		return nil, errors.New("must be a name from `tender webhook list`, and no URL")
	} else if !hasEnds {
		return notify, err
	}
	for word := range strings.SplitSeq(ends, ",") {
		end, unknown := Enum[tenderv1.End](strings.TrimSpace(word))
		if notify.When = append(notify.When, end); unknown != nil {
			return nil, fmt.Errorf("each end %w", unknown)
		}
	}
	return notify, err
}

// Edits are the changes that a command's flags make to a message. They are kept until
// the message is known, as it may come from a file or from the server.
type Edits[M proto.Message] struct {
	Cmd     *cobra.Command
	changes []func(M)
}

// Add appends a change.
func (e *Edits[M]) Add(change func(M)) { e.changes = append(e.changes, change) }

// Apply makes the changes, in the order of the flags on the command line.
func (e *Edits[M]) Apply(msg M) {
	for _, change := range e.changes {
		change(msg)
	}
}

// Edit defines a flag whose value parse reads and set stores. A shorthand follows the name: "queue,q".
func Edit[M proto.Message, V any](e *Edits[M], name, usage string, parse func(string) (V, error), set func(M, V)) {
	long, short, _ := strings.Cut(name, ",")
	e.Cmd.Flags().FuncP(long, short, usage, func(text string) error {
		value, err := parse(text)
		e.Add(func(msg M) { set(msg, value) })
		return err
	})
}

// EditSwitch is Edit for a flag that needs no value.
func EditSwitch[M proto.Message](e *Edits[M], name, usage string, set func(M, bool)) {
	e.Cmd.Flags().BoolFunc(name, usage, func(text string) error {
		value, err := strconv.ParseBool(text)
		e.Add(func(msg M) { set(msg, value) })
		return err
	})
}

// EditEnum is Edit for an enum.
func EditEnum[M proto.Message, E ProtoEnum](e *Edits[M], name, usage string, set func(M, E)) {
	EnumFunc(e.Cmd, name, usage, func(value E) { e.Add(func(msg M) { set(msg, value) }) })
}

// EditResources defines --cpus, --memory and the other resources' flags, each name after prefix.
func EditResources[M proto.Message](e *Edits[M], prefix, usage string, in func(M) *tenderv1.Resources) {
	Edit(e, prefix+"cpus", "`cpus` "+usage+", such as 2, 0.5 or 500m", resources.ParseCPUs, func(m M, v float64) { in(m).Cpus = &v })
	Edit(e, prefix+"memory", "memory "+usage+", as a `size` such as 512MiB", Text, func(m M, v string) { in(m).Memory = v })
	Edit(e, prefix+"disk", "disk "+usage+", as a `size`", Text, func(m M, v string) { in(m).Disk = v })
	Edit(e, prefix+"gpus", "`gpus` "+usage, Int, func(m M, v int32) { in(m).Gpus = &v })
	Edit(e, prefix+"resource", "a custom scalar "+usage+", as `NAME=AMOUNT`; repeatable", parseScalar,
		func(m M, v scalar) { in(m).Custom = With(in(m).Custom, v.name, v.amount) })
}

type scalar struct {
	name   string
	amount float64
}

func parseScalar(text string) (scalar, error) {
	p, err := KeyValue(text)
	amount, notNumber := Float(p.Value)
	if err != nil || notNumber != nil {
		return scalar{}, errors.New("must be a name and a number, such as licenses=2")
	}
	return scalar{p.Key, amount}, nil
}

// With sets a key in a map that may be nil, and returns the map.
func With[K comparable, V any](values map[K]V, key K, value V) map[K]V {
	if values == nil {
		values = map[K]V{}
	}
	values[key] = value
	return values
}

// Ensure returns the message in a field, which it first creates if the field is unset.
func Ensure[T any](field **T) *T {
	*field = cmp.Or(*field, new(T))
	return *field
}
