package yamlproto

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Marshal writes msg as a person would write a job file: the fields that are set, in snake_case and in
// the order of their .proto file, with the short forms that Unmarshal reads. What cannot be seen is escaped.
func Marshal(msg proto.Message) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(messageNode(msg.ProtoReflect())), encoder.Close())
	return out.Bytes(), err
}

var zeroUnits = regexp.MustCompile(`(h)0m0s$|(m)0s$`)

func messageNode(msg protoreflect.Message) *yaml.Node {
	switch typed := msg.Interface().(type) {
	case *durationpb.Duration:
		return plainNode(zeroUnits.ReplaceAllString(typed.AsDuration().String(), "$1$2"))
	case *timestamppb.Timestamp:
		return plainNode(typed.AsTime().Format(time.RFC3339Nano))
	case *structpb.ListValue:
		return listNode(len(typed.GetValues()), func(i int) *yaml.Node { return textNode(typed.GetValues()[i].GetStringValue()) })
	case *tenderv1.Dependency:
		if proto.Equal(typed, &tenderv1.Dependency{Job: typed.GetJob()}) {
			return textNode(typed.GetJob())
		}
	}
	node, fields := &yaml.Node{Kind: yaml.MappingNode}, msg.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); msg.Has(field) {
			node.Content = append(node.Content, plainNode(string(field.Name())), fieldNode(field, msg.Get(field)))
		}
	}
	return node
}

func fieldNode(field protoreflect.FieldDescriptor, value protoreflect.Value) *yaml.Node {
	switch {
	case field.IsList():
		return listNode(value.List().Len(), func(i int) *yaml.Node { return valueNode(field, value.List().Get(i)) })
	case field.IsMap():
		var keys []protoreflect.MapKey
		for key := range value.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return cmp.Compare(a.String(), b.String()) })
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range keys {
			node.Content = append(node.Content, textNode(key.String()), valueNode(field.MapValue(), value.Map().Get(key)))
		}
		return node
	default:
		return valueNode(field, value)
	}
}

// listNode puts a few short values on one line.
func listNode(length int, item func(int) *yaml.Node) *yaml.Node {
	node, width := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}, 0
	for i := range length {
		next := item(i)
		if width += len(next.Value) + len(", "); next.Kind != yaml.ScalarNode || width > 80 || strings.ContainsAny(next.Value, "\n?") {
			node.Style = 0
		}
		node.Content = append(node.Content, next)
	}
	return node
}

func valueNode(field protoreflect.FieldDescriptor, value protoreflect.Value) *yaml.Node {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return messageNode(value.Message())
	case protoreflect.StringKind:
		return textNode(value.String())
	case protoreflect.BytesKind:
		if utf8.Valid(value.Bytes()) {
			return textNode(string(value.Bytes()))
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!binary", Value: base64.StdEncoding.EncodeToString(value.Bytes())}
	case protoreflect.DoubleKind:
		return plainNode(strconv.FormatFloat(value.Float(), 'f', -1, 64))
	case protoreflect.EnumKind:
		if values := field.Enum().Values(); values.ByNumber(value.Enum()) != nil {
			prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
			return plainNode(strings.ToLower(strings.TrimPrefix(string(values.ByNumber(value.Enum()).Name()), prefix)))
		}
		return plainNode(value.String())
	default:
		return plainNode(value.String())
	}
}

func plainNode(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// textNode leaves the quotes to the encoder, except where it would write what is invisible or what does not read back.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	hidden := strings.ContainsFunc(text, func(char rune) bool { return char != '\n' && !unicode.IsPrint(char) })
	if hidden || text == "<<" || strings.IndexAny(text, " \n") == 0 {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
