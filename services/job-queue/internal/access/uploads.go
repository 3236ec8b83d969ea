package access

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const markSeparator = "-"

// UploadMark follows the hash in the ids of the user's uploads. Users thus share none,
// and cannot learn by a hash what another has uploaded.
func (c Caller) UploadMark() string {
	if c.Name == anonymous {
		return ""
	}
	return fmt.Sprintf("%s%.16x", markSeparator, sha256.Sum256([]byte(c.Name)))
}

// UploadID is the upload that the user means by an id or by a bare hash.
func (c Caller) UploadID(given string) string {
	if strings.Contains(given, markSeparator) {
		return given
	}
	return given + c.UploadMark()
}
