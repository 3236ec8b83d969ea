package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"

	"go.yaml.in/yaml/v3"
)

// Both are relative to the repository's root.
const (
	openAPIFile   = "gen/openapi/tender.swagger.json"
	additionsFile = "proto/openapi_additions.yaml"
)

// paths has operations by path and method.
type paths = map[string]map[string]map[string]any

// completeOpenAPI adds what the protos cannot say to the generated document. Its definitions keep the order of their fields.
func completeOpenAPI() error {
	var additions struct {
		Paths    paths
		Examples map[string]string
	}
	var document map[string]json.RawMessage
	var all paths
	if err := errors.Join(
		yaml.Unmarshal(must(os.ReadFile(additionsFile)), &additions),
		json.Unmarshal(must(os.ReadFile(openAPIFile)), &document),
		json.Unmarshal(document["paths"], &all),
	); err != nil {
		return err
	}
	maps.Copy(all, additions.Paths)
	for _, methods := range all {
		for _, operation := range methods {
			if id, _ := operation["operationId"].(string); additions.Examples[id] != "" {
				operation["x-example"] = additions.Examples[id]
				delete(additions.Examples, id)
			}
		}
	}
	if len(additions.Examples) > 0 {
		return fmt.Errorf("%s has examples of no operation: %v", additionsFile, additions.Examples)
	}
	document["paths"] = must(json.Marshal(all))
	return os.WriteFile(openAPIFile, append(must(json.MarshalIndent(document, "", "  ")), '\n'), 0o644)
}
