package wire

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// checkRequired reports the first required protobuf field of t that data lacks.
// The JSON decoder does not, and afterwards a missing string looks like an empty
// one. data must already have been decoded into t without error.
func checkRequired(data json.RawMessage, t reflect.Type, path string) error {
	switch {
	case string(data) == "null":
	case t.Kind() == reflect.Pointer:
		return checkRequired(data, t.Elem(), path)
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		var items []json.RawMessage
		if err := json.Unmarshal(data, &items); err != nil {
			return err
		}
		for i, item := range items {
			if err := checkRequired(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Struct:
		return checkFields(data, t, path)
	}
	return nil
}

func checkFields(data json.RawMessage, t reflect.Type, path string) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fieldPath := strings.TrimPrefix(path+"."+name, ".")
		if value, ok := values[name]; ok && string(value) != "null" {
			if err := checkRequired(value, field.Type, fieldPath); err != nil {
				return err
			}
		} else if strings.Contains(field.Tag.Get("protobuf"), ",req,") {
			return fmt.Errorf("required field %s is missing", fieldPath)
		}
	}
	return nil
}
