package access

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// file is the access file, as it is written.
type file struct {
	Users, Groups []entry
	OIDC          claimNames
}

// entry is a user or a group, as it is written.
type entry struct {
	Name, Role     string
	Queues, Tokens []string
}

// claimNames says where an issuer's tokens have a user's name and groups.
type claimNames struct {
	Name   string `yaml:"name_claim"`
	Groups string `yaml:"groups_claim"`
}

var (
	entryKeys = []string{"name", "role", "queues", "tokens"}
	keysUnder = map[string][]string{"": {"users", "groups", "oidc"}, "users": entryKeys, "groups": entryKeys, "oidc": {"name_claim", "groups_claim"}}
	listKeys  = []string{"users", "groups", "queues", "tokens"}

	yamlLine = regexp.MustCompile(`line \d+`)
)

// decodeFile keeps only the line of the library's errors, which quote the file.
func decodeFile(data []byte) (f file, _ error) {
	lineOf := func(err error) string { return cmp.Or(yamlLine.FindString(err.Error()), "line 1") }
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return f, fmt.Errorf(`%s: expected YAML, with no tabs, and quotes around "*"`, lineOf(err))
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return f, errors.New("it holds more than one YAML document")
	}
	if err := checkKeys(&root, ""); err != nil {
		return f, err
	}
	if err := root.Decode(&f); err != nil {
		return f, fmt.Errorf("%s: expected users and groups, each a list of name, role, queues and tokens, and no key twice", lineOf(err))
	}
	return f, nil
}

// checkKeys puts the keys in lower case, and refuses those that do not belong under parent.
func checkKeys(node *yaml.Node, parent string) error {
	for i, child := range node.Content {
		under := parent
		if node.Kind == yaml.MappingNode && i%2 == 1 && node.Content[i-1].Tag != "!!merge" {
			key := node.Content[i-1]
			key.Value = strings.ToLower(key.Value)
			if under = key.Value; !slices.Contains(keysUnder[parent], under) {
				return fmt.Errorf("line %d: expected %s", key.Line, cmp.Or(strings.Join(keysUnder[parent], " or "), "no keys in "+parent))
			}
			if slices.Contains(listKeys, under) && child.Kind == yaml.ScalarNode && child.Tag != "!!null" {
				return fmt.Errorf("line %d: %s must be a list, in [brackets]", key.Line, under)
			}
		}
		if err := checkKeys(child, under); err != nil {
			return err
		}
	}
	return nil
}
