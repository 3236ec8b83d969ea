// Package validation checks requests, and names each field that is wrong.
//
// Most rules stand in the .proto files. This package adds those that need code.
package validation

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// MaxRequestBytes is the size limit of a request, and of a job file.
const MaxRequestBytes = 4 << 20

// Check returns an Error if msg breaks a rule.
func Check(msg proto.Message) error {
	var problems Error
	var broken *protovalidate.ValidationError
	if err := protovalidate.Validate(msg, protovalidate.WithFilter(&givenFields{})); errors.As(err, &broken) {
		for _, v := range broken.Violations {
			problems.Add(protovalidate.FieldPathString(v.Proto.GetField()), reword(v))
		}
	} else if err != nil {
		return err
	}
	// Paths cost more than the checks, so only a request that has a problem is given them.
	var draft walk
	if draft.message("", msg.ProtoReflect()); len(draft.problems) > 0 {
		named := walk{problems: problems, named: true}
		named.message("", msg.ProtoReflect())
		problems = named.problems
	}
	return problems.OrNil()
}

// reword is a violation's message, in plainer words where protovalidate's hide the cause.
func reword(v *protovalidate.Violation) string {
	switch message := v.Proto.GetMessage(); {
	case v.Proto.GetRuleId() == "string.min_len" && v.RuleValue.Uint() == 1:
		if v.Proto.GetForKey() {
			return "the name must not be empty"
		}
		return "is missing or empty"
	case strings.HasSuffix(message, "max_per must be set"):
		// Protobuf cannot tell these from a field that was left out.
		return message + ": max_per must be at least 1, and a list must not be empty"
	default:
		return message
	}
}

// walk visits every part of a request.
type walk struct {
	problems Error
	// named is set if it keeps track of paths. Otherwise each part's is empty.
	named bool
	given givenFields
}

func (w *walk) message(path string, msg protoreflect.Message) {
	e := &w.problems
	if unknown := msg.GetUnknown(); len(unknown) > 0 {
		// Dropping a newer client's field could run the wrong thing.
		number, _, _ := protowire.ConsumeTag(unknown)
		if field := msg.Descriptor().Fields().ByNumber(number); field != nil {
			e.Add(Join(path, string(field.Name())), fmt.Sprintf("is not of type %v", field.Kind()))
		} else {
			e.Add(path, fmt.Sprintf("unknown field number %d: the client may be newer than the server", number))
		}
	}
	fields := msg.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); w.given.mayHave(msg, field) && msg.Has(field) {
			w.field(path, field, msg.Get(field))
		}
	}
	switch msg := msg.Interface().(type) {
	case *tenderv1.JobSpec:
		e.checkSpec(path, msg)
	case *tenderv1.Resources:
		e.checkResources(path, msg)
	case *tenderv1.RetryPolicy:
		e.checkRetry(path, msg)
	case *tenderv1.Constraint:
		e.refuse(path, "or_more", msg.GetOrMore() && len(msg.GetIn()) == 0, "goes only with in")
	case *tenderv1.Container:
		e.checkContainer(path, msg)
	case *tenderv1.Volume:
		e.checkVolume(path, msg)
	case *tenderv1.Parameter:
		e.checkParameter(path, msg)
	case *tenderv1.Secret:
		e.checkSecret(path, msg)
	case *tenderv1.Uri:
		e.checkURI(path, msg)
	case *timestamppb.Timestamp:
		if !msg.IsValid() {
			e.Add(path, "is not a time from the year 1 to 9999")
		}
	case *tenderv1.Schedule:
		e.checkSchedule(path, msg)
	case *tenderv1.Queue:
		e.refuse(path, "quota.ports", msg.GetQuota().GetPorts() != 0, "ports cannot have a quota")
	case *tenderv1.AllowedVolume:
		host := msg.GetHostPath()
		e.refuse(path, "host_path", !filepath.IsAbs(host) || filepath.Clean(host) != host || strings.Contains(host, ":"), "must be an absolute path with no . or .., no colon and no slash at its end")
	}
}

func (w *walk) field(parent string, field protoreflect.FieldDescriptor, value protoreflect.Value) {
	var path, item string
	if w.named {
		path = Join(parent, string(field.Name()))
	}
	switch {
	case field.IsList():
		for i := range value.List().Len() {
			if w.named {
				item = Index(path, i)
			}
			w.value(item, field, value.List().Get(i))
		}
	case field.IsMap():
		w.entries(path, field, value.Map())
	default:
		w.value(path, field, value)
	}
}

func (w *walk) entries(path string, field protoreflect.FieldDescriptor, entries protoreflect.Map) {
	for key, value := range entries.Range {
		var entry string
		if w.named {
			entry = Key(path, key.String())
		}
		w.value(entry, field.MapKey(), key.Value())
		w.value(entry, field.MapValue(), value)
	}
}

func (w *walk) value(path string, field protoreflect.FieldDescriptor, value protoreflect.Value) {
	if field.Message() != nil {
		w.message(path, value.Message())
	} else if field.Kind() == protoreflect.StringKind && strings.ContainsRune(value.String(), 0) {
		// Neither exec nor Postgres can carry one.
		w.problems.Add(path, "must not contain a NUL byte")
	}
}
