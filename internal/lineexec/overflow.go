package lineexec

import (
	"fmt"
	"strings"

	"github.com/tender-scheduler/tender/executor"
)

// overflowWords are followed by a number of lines, which SmallerBatch reads back.
const overflowWords = "the answers to one task's lines pass the limit of 1 MiB: put fewer lines into each task, as with tender map --batch "

// overflow is the error of an answer of this size that does not fit beside so many
// others. It advises half of what would fit, since other batches' answers may be longer.
func overflow(answers, size int) error {
	return fmt.Errorf("%s%d", overflowWords, max(min(answers, executor.MaxResultSize/size)/2, 1))
}

// SmallerBatch reports whether an attempt's reason is that its answers did not fit
// into a result, and how many lines a task should have instead.
func SmallerBatch(reason string) (lines int, overflowed bool) {
	_, advice, _ := strings.Cut(reason, overflowWords)
	_, err := fmt.Sscanf(advice, "%d", &lines)
	return lines, err == nil
}
