package matcher

import (
	"fmt"
	"math"
)

// MatchByScan has each line look at every room.
func MatchByScan(in Input) Plan {
	r := newRound(in)
	r.fewRooms = math.MaxInt
	return r.decide()
}

// MatchByIndex has a line look at no more than few rooms without the index.
func MatchByIndex(in Input, few int) Plan {
	r := newRound(in)
	r.fewRooms, r.scansLeft = few, 0
	return r.decide()
}

// Verdicts are each agent's on a line's first task, by hostname: from the sieve, and
// from a look at each agent with a fresh count of the job's tasks.
func Verdicts(in Input, line *Line) (sifted, scanned map[string]string) {
	r := newRound(in)
	t := r.next(&front{line: line})
	sifted, scanned = map[string]string{}, map[string]string{}
	for o, agents := range r.verdicts(t) {
		for number := range agents.numbers() {
			sifted[r.agents[number].hostname] += fmt.Sprint(o, r.unused[number])
		}
	}
	clear(r.crowds)
	t.tally = in.Cluster.tally(line.Jobs[0].Job, t.Shape)
	for _, a := range in.Cluster.present {
		scanned[a.hostname] = fmt.Sprint(r.objectNow(a, t), a.unused())
	}
	return sifted, scanned
}
