package lineexec

import (
	"bytes"

	"github.com/tender-scheduler/tender/executor"
)

// What is too large to go through Mesos goes between the executor and the job-queue in
// pieces. A piece's URL is the LineTask's, one of these paths, and its number.
const (
	InputsPath  = "/inputs/"  // the task's inputs; the first comes with the task
	PartialPath = "/partial/" // the pieces of an earlier attempt's partial result
	ResultPath  = "/result/"  // the pieces of this attempt's result
)

// pieces cuts a result into pieces, and stores all but the last. That one goes through Mesos
// as any result does, so a result that has its last piece is whole.
type pieces struct {
	store  func(n int, piece []byte) error
	stored int
	last   []byte
}

func (p *pieces) Write(data []byte) (int, error) {
	for p.last = append(p.last, data...); len(p.last) > executor.MaxResultSize; p.stored++ {
		if err := p.store(p.stored, p.last[:executor.MaxResultSize]); err != nil {
			return 0, err
		}
		p.last = bytes.Clone(p.last[executor.MaxResultSize:])
	}
	return len(data), nil
}
