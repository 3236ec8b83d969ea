package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	publicPackage = "tender.v1"
	specFile      = "job-spec.md"
	apiFile       = "api.md"
)

// publicFiles are the public API's files in an encoded FileDescriptorSet, by path.
func publicFiles(encoded []byte) (files []protoreflect.FileDescriptor) {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(encoded, &set); err != nil {
		log.Fatal(err)
	}
	must(protodesc.NewFiles(&set)).RangeFilesByPackage(publicPackage, func(file protoreflect.FileDescriptor) bool {
		files = append(files, file)
		return true
	})
	slices.SortFunc(files, func(a, b protoreflect.FileDescriptor) int { return cmp.Compare(a.Path(), b.Path()) })
	return files
}

// pageOf names the page that describes d.
func pageOf(d protoreflect.Descriptor) string {
	if d.ParentFile().Path() == "tender/v1/spec.proto" {
		return specFile
	}
	return apiFile
}

func specPage(files []protoreflect.FileDescriptor) *page {
	p := newPage("Job spec", "proto/tender/v1/spec.proto",
		"Each field of a job. [Run jobs](../guides/jobs.md) has examples, and [Job files and tasks](jobs.md) has the syntax of values, "+
			"a task's environment, and the limits that span several fields.")
	file := files[slices.IndexFunc(files, func(file protoreflect.FileDescriptor) bool { return pageOf(file) == specFile })]
	described := map[protoreflect.Descriptor]bool{}
	// Each message follows the first field that holds it, and names its fields as a job file does.
	var describe func(message protoreflect.MessageDescriptor, path string)
	describe = func(message protoreflect.MessageDescriptor, path string) {
		described[message] = true
		p.heading("##", message)
		p.fields("field", path, message)
		for _, field := range all(message.Fields()) {
			if inner := field.Message(); inner != nil && inner.Parent() == file && !described[inner] {
				describe(inner, path+string(field.Name())+".")
			}
		}
	}
	describe(file.Messages().ByName("JobSpec"), "")
	p.types("##", file, described)
	return p
}

func apiPage(files []protoreflect.FileDescriptor) *page {
	p := newPage("API", "proto/tender/v1",
		"Each call of the package `tender.v1`. JSON spells a field such as `page_size` as `pageSize`. [Call the API](../guides/api.md) "+
			"has examples, and [API behaviour](api-behaviour.md) has the errors and the limits on load.")
	var index [][]string
	for _, file := range files {
		for _, service := range all(file.Services()) {
			var methods []string
			for _, method := range all(service.Methods()) {
				methods = append(methods, link(method))
			}
			index = append(index, []string{link(service), strings.Join(methods, ", ")})
		}
	}
	p.table([]string{"service", "calls"}, index)

	described := map[protoreflect.Descriptor]bool{}
	for _, file := range files {
		for _, service := range all(file.Services()) {
			p.heading("##", service)
			for _, method := range all(service.Methods()) {
				p.method(method)
				described[method.Input()], described[method.Output()] = true, true
			}
		}
	}
	p.block("## Types")
	for _, file := range files {
		if pageOf(file) == apiFile {
			p.types("###", file, described)
		}
	}
	return p
}

func (p *page) heading(level string, d protoreflect.Descriptor) {
	p.block(level + " " + string(d.Name()))
	p.block(comment(d))
}

func (p *page) method(method protoreflect.MethodDescriptor) {
	p.heading("###", method)
	rule := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
	if rule != nil {
		m := rule.ProtoReflect()
		verb := m.WhichOneof(m.Descriptor().Oneofs().ByName("pattern"))
		route := "REST: " + code(strings.ToUpper(string(verb.Name()))+" "+m.Get(verb).String()) + "."
		if body := rule.GetBody(); body == "*" {
			route += " The body is the request."
		} else if body != "" {
			route += " The body is the request's " + code(body) + "."
		}
		if body := rule.GetResponseBody(); body != "" {
			route += " The reply is the response's " + code(body) + "."
		}
		p.block(route)
	}
	p.payload(method, method.Input(), method.IsStreamingClient())
	p.payload(method, method.Output(), method.IsStreamingServer())
}

// payload describes a method's request or response.
func (p *page) payload(method protoreflect.MethodDescriptor, message protoreflect.MessageDescriptor, streamed bool) {
	// A comment such as "The request of GetJob." is only there for the linter.
	if text := comment(message); !strings.HasSuffix(text, " of "+string(method.Name())+".") {
		p.block(text)
	}
	title := string(message.Name())
	if streamed {
		title = "stream of " + title
	}
	p.fields(title, "", message)
}

// types describes a file's enums, and its messages that are not yet described.
func (p *page) types(level string, file protoreflect.FileDescriptor, described map[protoreflect.Descriptor]bool) {
	for _, message := range all(file.Messages()) {
		if !described[message] {
			p.heading(level, message)
			p.fields("field", "", message)
		}
	}
	for _, enum := range all(file.Enums()) {
		p.heading(level, enum)
		var rows [][]string
		for _, value := range all(enum.Values()) {
			if value.Number() != 0 || comment(value) != "" {
				rows = append(rows, []string{code(string(value.Name())), comment(value)})
			}
		}
		p.table([]string{"value", "meaning"}, rows)
	}
}

func (p *page) fields(title, path string, message protoreflect.MessageDescriptor) {
	var rows [][]string
	for _, field := range all(message.Fields()) {
		meaning := comment(field)
		rules := proto.GetExtension(field.Options(), validate.E_Field).(*validate.FieldRules)
		if text := limits(rules); text != "" {
			meaning += " *(" + escaper.Replace(text) + ")*"
		}
		rows = append(rows, []string{code(path + string(field.Name())), typeOf(field), meaning})
	}
	p.table([]string{title, "type", "meaning"}, rows)
}

func typeOf(field protoreflect.FieldDescriptor) string {
	if field.IsMap() {
		return "map of " + typeOf(field.MapValue())
	}
	name := field.Kind().String()
	if field.Message() != nil {
		name = link(field.Message())
	} else if field.Enum() != nil {
		name = link(field.Enum())
	}
	if field.IsList() {
		return "list of " + name
	}
	return name
}

func link(d protoreflect.Descriptor) string {
	name := string(d.Name())
	if d.FullName() == "google.protobuf.ListValue" {
		return "list of string"
	} else if d.ParentFile().Package() != publicPackage {
		return strings.ToLower(name) // a duration or a timestamp
	}
	return fmt.Sprintf("[%s](%s%s)", name, pageOf(d), anchor(name))
}

func comment(d protoreflect.Descriptor) string {
	text := d.ParentFile().SourceLocations().ByDescriptor(d).LeadingComments
	return strings.TrimSpace(strings.ReplaceAll(text, "\n ", "\n"))
}

// list is any of protoreflect's lists of descriptors.
type list[T any] interface {
	Len() int
	Get(int) T
}

func all[T any](l list[T]) (items []T) {
	for i := range l.Len() {
		items = append(items, l.Get(i))
	}
	return items
}

// phrases are the words for protovalidate's rules, in the order that they are shown.
var phrases = []struct {
	rule   protoreflect.Name
	format string
}{
	{"gt", "above %s"},
	{"gte", "at least %s"},
	{"lte", "at most %s"},
	{"min_len", "length at least %s"},
	{"max_len", "length at most %s"},
	{"min_items", "%s or more entries"},
	{"max_items", "at most %s entries"},
	{"max_pairs", "at most %s entries"},
	{"not_contains", "without %q"},
	{"keys", "for keys: %s"},
	{"values", "for values: %s"},
	{"items", "for each: %s"},
}

// limits puts a field's validation rules into words.
func limits(rules *validate.FieldRules) string {
	var words []string
	if rules.GetRequired() {
		words = append(words, "required")
	}
	for _, rule := range rules.GetCel() {
		words = append(words, rule.GetMessage())
	}
	m := rules.ProtoReflect()
	if kind := m.WhichOneof(m.Descriptor().Oneofs().ByName("type")); kind != nil {
		ofKind := m.Get(kind).Message()
		for _, phrase := range phrases {
			if rule := ofKind.Descriptor().Fields().ByName(phrase.rule); rule != nil && ofKind.Has(rule) {
				if limit := formatLimit(ofKind.Get(rule).Interface()); limit != "" {
					words = append(words, fmt.Sprintf(phrase.format, limit))
				}
			}
		}
	}
	return strings.Join(words, ", ")
}

func formatLimit(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case protoreflect.Message:
		return formatLimit(value.Interface())
	case *validate.FieldRules:
		return limits(value)
	case *durationpb.Duration:
		if days := value.GetSeconds() / (24 * 60 * 60); days > 0 {
			return fmt.Sprintf("%dd", days)
		}
		return value.AsDuration().String()
	default:
		return message.NewPrinter(language.English).Sprint(number.Decimal(value))
	}
}
