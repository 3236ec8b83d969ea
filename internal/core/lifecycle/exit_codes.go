package lifecycle

import "slices"

// ExitCodes is a set of failures, with a bit for each exit code. Bit 0 stands for those that have
// none, such as a timeout. It is a string so that jobs can be compared, and these bytes are stored.
type ExitCodes string

// FatalCodes is the failures that a retry policy rules out. One of its lists must be empty.
func FatalCodes(onlyOn, neverOn []int32) ExitCodes {
	if len(onlyOn)+len(neverOn) == 0 {
		return ""
	}
	var bits [256 / 8]byte
	for _, code := range slices.Concat(onlyOn, neverOn) {
		bits[code/8] |= 1 << (code % 8)
	}
	if len(onlyOn) > 0 {
		for i := range bits {
			bits[i] = ^bits[i]
		}
	}
	return ExitCodes(bits[:])
}

func (c ExitCodes) has(end End) bool {
	var code int
	if end.Exited() {
		code = int(end.ExitCode)
	}
	return code/8 < len(c) && c[code/8]&(1<<(code%8)) != 0
}
