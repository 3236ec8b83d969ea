package main

import (
	"fmt"
	"log"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

var (
	keywords = strings.Fields(`and as assert async await break class continue def del elif else except finally for from
		global if import in is lambda nonlocal not or pass raise return try while with yield`)

	// alwaysSet are the message fields that every reply has, so that their readers need not test for None.
	alwaysSet = []protoreflect.FullName{"tender.v1.Job.spec", "tender.v1.Job.counts"}

	wellKnown = map[protoreflect.FullName]string{
		"google.protobuf.Timestamp": "datetime.datetime",
		"google.protobuf.Duration":  "datetime.timedelta",
		"google.protobuf.ListValue": "Sequence[str]", // A matrix takes only text.
	}

	scalars = map[protoreflect.Kind]struct{ name, zero string }{
		protoreflect.BoolKind:   {"bool", "False"},
		protoreflect.StringKind: {"str", `""`},
		protoreflect.BytesKind:  {"bytes", `b""`},
		protoreflect.Int32Kind:  {"int", "0"},
		protoreflect.Int64Kind:  {"int", "0"},
		protoreflect.Uint32Kind: {"int", "0"},
		protoreflect.Uint64Kind: {"int", "0"},
		protoreflect.FloatKind:  {"float", "0.0"},
		protoreflect.DoubleKind: {"float", "0.0"},
	}
)

// declaration is a dataclass's line for a field.
func declaration(field protoreflect.FieldDescriptor) string {
	name := string(field.Name())
	if slices.Contains(keywords, name) {
		name += "_"
	}
	if field.IsMap() {
		return fmt.Sprintf("%s: Mapping[%s, %s] = dataclasses.field(default_factory=dict)", name, typeOf(field.MapKey()), typeOf(field.MapValue()))
	}
	hint, zero := typeOf(field), scalars[field.Kind()].zero
	switch {
	case field.IsList():
		hint, zero = "Sequence["+hint+"]", "()"
	case slices.Contains(alwaysSet, field.FullName()):
		zero = "dataclasses.field(default_factory=lambda: " + hint + "())"
	case field.HasPresence():
		hint, zero = hint+" | None", "None"
	case field.Enum() != nil:
		zero = hint + ".UNSPECIFIED"
	case name == "id" && strings.HasSuffix(string(field.Parent().Name()), "Request"):
		zero = "dataclasses.field(kw_only=False)"
	}
	if field.Options().(*descriptorpb.FieldOptions).GetDebugRedact() {
		zero = "dataclasses.field(default=" + zero + ", repr=False)"
	}
	return fmt.Sprintf("%s: %s = %s", name, hint, zero)
}

// typeOf is the type of one of a field's values.
func typeOf(field protoreflect.FieldDescriptor) string {
	var named protoreflect.Descriptor = field.Message()
	if scalar, ok := scalars[field.Kind()]; ok {
		return scalar.name
	} else if field.Enum() != nil {
		named = field.Enum()
	}
	if named != nil && named.FullName().Parent() == field.ParentFile().Package() {
		return string(named.Name())
	}
	if named == nil || wellKnown[named.FullName()] == "" {
		log.Fatalf("%s has a type that is not yet mapped to Python's", field.FullName())
	}
	return wellKnown[named.FullName()]
}
