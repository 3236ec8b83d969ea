package yamlproto

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/platform/duration"
)

func isDuration(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.Message().FullName() == "google.protobuf.Duration"
}

func isTimestamp(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.Message().FullName() == "google.protobuf.Timestamp"
}

// ParseTime reads RFC 3339, also with a space for its T, as YAML's writers and `date` have it.
func ParseTime(text string) (*timestamppb.Timestamp, error) {
	at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1)))
	if err != nil {
		return nil, fmt.Errorf("%q is not a time with its zone, such as 2030-01-31T02:00:00Z or 2030-01-31T03:00:00+01:00", text)
	}
	return timestamppb.New(at), nil
}

// parseScalar reads a value's text by the field's type, not by YAML's guess at one.
func parseScalar(node *yaml.Node, field protoreflect.FieldDescriptor, inJSON bool) (protoreflect.Value, error) {
	text := strings.TrimSpace(node.Value)
	switch kind := field.Kind(); {
	case kind == protoreflect.StringKind && isNull(node) && text != "":
		return protoreflect.Value{}, fmt.Errorf("%s means no value: put it in quotes if it is text", text)
	case kind == protoreflect.StringKind && node.Tag == "!!binary": // as PyYAML writes bytes
		value, err := parseBase64(text)
		if !utf8.Valid(value) {
			err = errors.New("is not UTF-8 text")
		}
		return protoreflect.ValueOfString(string(value)), err
	case kind == protoreflect.StringKind:
		return protoreflect.ValueOfString(node.Value), nil
	case kind == protoreflect.BytesKind && (inJSON || node.Tag == "!!binary"):
		value, err := parseBase64(text)
		return protoreflect.ValueOfBytes(value), err
	case kind == protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(node.Value)), nil
	case kind == protoreflect.BoolKind:
		var value bool
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(text)}).Decode(&value) != nil {
			return protoreflect.Value{}, fmt.Errorf("%q is not true or false", text)
		}
		return protoreflect.ValueOfBool(value), nil
	case kind == protoreflect.EnumKind:
		value, err := parseEnum(text, field.Enum().Values())
		return protoreflect.ValueOfEnum(value), err
	case kind == protoreflect.Int32Kind:
		value, err := parseWhole(text, math.MaxInt32)
		return protoreflect.ValueOfInt32(int32(value)), err
	case kind == protoreflect.Int64Kind:
		value, err := parseWhole(text, 1<<53)
		return protoreflect.ValueOfInt64(value), err
	case field.FullName() == "tender.v1.Resources.cpus":
		value, err := resources.ParseCPUs(text)
		return protoreflect.ValueOfFloat64(value), err
	case kind == protoreflect.DoubleKind:
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			err = fmt.Errorf("%q is not a number", text)
		}
		return protoreflect.ValueOfFloat64(value), err
	case isDuration(field):
		value, err := duration.Parse(text)
		return protoreflect.ValueOfMessage(durationpb.New(value).ProtoReflect()), err
	case isTimestamp(field):
		value, err := ParseTime(text)
		return protoreflect.ValueOfMessage(value.ProtoReflect()), err
	default:
		return protoreflect.Value{}, errors.New("this field cannot be set from text")
	}
}

var urlAlphabet = strings.NewReplacer("-", "+", "_", "/")

// parseBase64 takes either alphabet, padded or not, as protobuf's JSON does.
func parseBase64(text string) ([]byte, error) {
	data, err := base64.RawStdEncoding.DecodeString(urlAlphabet.Replace(strings.TrimRight(text, "=")))
	if err != nil {
		return nil, errors.New("is not base64, as bytes are in JSON and after !!binary")
	}
	return data, nil
}

// parseEnum takes spread, Spread, PLACEMENT_SPREAD and 2 for the same value.
func parseEnum(text string, values protoreflect.EnumValueDescriptors) (protoreflect.EnumNumber, error) {
	prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
	var choices []string
	for i := range values.Len() {
		value := values.Get(i)
		short := strings.ToLower(strings.TrimPrefix(string(value.Name()), prefix))
		if strings.EqualFold(text, short) || strings.EqualFold(text, prefix+short) || text == strconv.Itoa(int(value.Number())) {
			return value.Number(), nil
		}
		choices = append(choices, short)
	}
	return 0, fmt.Errorf("%q is not one of %s", text, strings.Join(choices[1:], ", "))
}

// parseWhole also takes 4.0 and 1e6, which some JSON writers produce, and YAML's 0x10 and 0o17.
func parseWhole(text string, limit float64) (int64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if whole, notWhole := strconv.ParseInt(text, 0, 64); err != nil && notWhole == nil {
		value, err = float64(whole), nil
	}
	switch {
	case math.Abs(value) > limit:
		return 0, fmt.Errorf("%s is too large", text)
	case err != nil || value != math.Trunc(value):
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return int64(value), nil
}
