package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/duration"
)

// The gateway has one query parser for the whole process.
func init() { runtime.SetQueryParameterParser(strictQueries{})(nil) }

// strictQueries refuses what the gateway would ignore, such as a misspelled filter.
type strictQueries struct{}

func (strictQueries) Parse(msg proto.Message, values url.Values, filter *utilities.DoubleArray) error {
	for name, texts := range values {
		field := fieldAt(msg.ProtoReflect().Descriptor(), name)
		if field == nil {
			return unknownParameter(name)
		}
		if outer, _, dotted := strings.Cut(name, "."); dotted && filter.HasCommonPrefix([]string{outer}) {
			return belongsInBody(name)
		}
		if !utf8.ValidString(strings.Join(texts, " ")) {
			return fmt.Errorf("%s: must be UTF-8", name)
		}
		if field.Enum() != nil {
			if err := spellOut(texts, field.Enum().Values()); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if field.Message() != nil && field.Message().FullName() == "google.protobuf.Duration" {
			if err := spellOutDurations(texts); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if _, listsJobs := msg.(*tenderv1.ListJobsRequest); listsJobs && len(values["state"]) > 1 {
		values["states"] = append(values["states"], values["state"]...)
		delete(values, "state")
	}
	return new(runtime.DefaultQueryParser).Parse(msg, values, filter)
}

// fieldAt follows a name such as limit.maxJobs. It is nil if that leads nowhere.
func fieldAt(msg protoreflect.MessageDescriptor, path string) (field protoreflect.FieldDescriptor) {
	for name := range strings.SplitSeq(path, ".") {
		if msg == nil {
			return nil
		}
		if field = cmp.Or(msg.Fields().ByJSONName(name), msg.Fields().ByTextName(name)); field == nil {
			return nil
		}
		msg = field.Message()
	}
	return field
}

// spellOut lets failed stand for JOB_STATE_FAILED.
func spellOut(texts []string, values protoreflect.EnumValueDescriptors) error {
	prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
	for i, text := range texts {
		_, notNumber := strconv.Atoi(text)
		if full := prefix + strings.ToUpper(text); values.ByName(protoreflect.Name(full)) != nil {
			texts[i] = full
		} else if notNumber != nil && values.ByName(protoreflect.Name(text)) == nil {
			var names []string
			for i := 1; i < values.Len(); i++ {
				names = append(names, strings.ToLower(strings.TrimPrefix(string(values.Get(i).Name()), prefix)))
			}
			return fmt.Errorf("%.40q is not one of %s", text, strings.Join(names, ", "))
		}
	}
	return nil
}

// spellOutDurations turns 1d into 24h0m0s, which the gateway can read.
func spellOutDurations(texts []string) error {
	for i, text := range texts {
		length, err := duration.Parse(text)
		if err != nil {
			return err
		}
		texts[i] = length.String()
	}
	return nil
}

type queryKey struct{}

func withQuery(r *http.Request) context.Context {
	return context.WithValue(r.Context(), queryKey{}, r.URL.Query())
}

// queryConn deals with the parameters that the gateway does not read, which is all of them
// where the path and the body make up the whole request.
type queryConn struct{ grpc.ClientConnInterface }

// Invoke also gives a request the id in its URL, or a repeated batch would run twice.
func (c queryConn) Invoke(ctx context.Context, method string, req, reply any, options ...grpc.CallOption) error {
	query := ctx.Value(queryKey{}).(url.Values)
	if err := refuseUnread(method, query); err != nil {
		return err
	}
	msg := req.(proto.Message).ProtoReflect()
	if field := msg.Descriptor().Fields().ByName("request_id"); field != nil && !msg.Has(field) {
		id := cmp.Or(query.Get("requestId"), query.Get("request_id"))
		if !utf8.ValidString(id) {
			return status.Error(codes.InvalidArgument, "requestId: must be UTF-8")
		}
		msg.Set(field, protoreflect.ValueOfString(id))
	}
	return c.ClientConnInterface.Invoke(ctx, method, req, reply, options...)
}

func (c queryConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	if err := refuseUnread(method, ctx.Value(queryKey{}).(url.Values)); err != nil {
		return nil, err
	}
	return c.ClientConnInterface.NewStream(ctx, desc, method, options...)
}

// refuseUnread keeps a call such as :drain?grace=10m from going ahead without its parameter.
func refuseUnread(fullMethod string, query url.Values) error {
	if len(query) == 0 {
		return nil
	}
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(fullMethod[1:], "/", ".")))
	if err != nil {
		return err
	}
	method := found.(protoreflect.MethodDescriptor)
	route := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
	for name := range query {
		switch field := fieldAt(method.Input(), name); {
		case name == "requestId" || name == "request_id":
		case field == nil:
			return status.Error(codes.InvalidArgument, unknownParameter(name).Error())
		case route.GetBody() == "*":
			return status.Error(codes.InvalidArgument, belongsInBody(name).Error())
		}
	}
	return nil
}

func unknownParameter(name string) error {
	return fmt.Errorf("%.100s: unknown parameter", strings.ToValidUTF8(name, "\uFFFD"))
}

func belongsInBody(name string) error {
	return fmt.Errorf("%s: belongs in the body, and is not a parameter", name)
}
