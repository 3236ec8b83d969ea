package yamlproto

import (
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/tender-scheduler/tender/internal/core/validation"
)

// The parser keeps about 200 bytes for a value that may take two in the file, and aliases can make
// a small file huge. These bound all of a file's documents together.
const (
	maxMarks         = 400_000
	maxExpandedBytes = 2 * validation.MaxRequestBytes
	maxAliasedNodes  = 250_000
)

var errTooManyValues = fmt.Errorf(
	"there are over %d keys and values, going by the commas, colons, brackets and dashes: split the jobs up, or upload their inputs", maxMarks)

// countMarks counts the punctuation that can begin a value, of which each makes two nodes at most.
// Only in JSON can it tell which of that is quoted.
func countMarks(data []byte, isJSON bool) (marks int) {
	quoted := false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case quoted && b == '\\':
			i++
		case isJSON && b == '"':
			quoted = !quoted
		case quoted:
		case b == ',', b == ':', b == '[', b == '{', b == '?', b == '-' && (i+1 == len(data) || !isNameByte(data[i+1])):
			marks++
		}
	}
	return marks
}

func isNameByte(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' }

var anchor, alias = regexp.MustCompile(`&[\w-]`), regexp.MustCompile(`\*[\w-]`)

// MayExpand reports whether data may have aliases, so that its size says nothing of its cost.
func MayExpand(data []byte) bool {
	utf16 := len(data) > 0 && data[0] >= 0xfe // as its byte order mark begins
	return utf16 || anchor.Match(data) && alias.Match(data) && !json.Valid(data)
}
