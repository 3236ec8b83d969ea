package resources

// Range is the ports from Begin to End, both included.
type Range struct {
	Begin, End int32
}

// Ports is a set of ports as ranges that do not overlap.
type Ports []Range

// Count is how many ports there are.
func (p Ports) Count() int {
	count := 0
	for _, r := range p {
		count += int(r.End-r.Begin) + 1
	}
	return count
}

// Take returns the first n ports and the rest. There must be at least n.
func (p Ports) Take(n int) (taken []int32, rest Ports) {
	for len(taken) < n {
		first := p[0]
		p = p[1:]
		for ; first.Begin <= first.End && len(taken) < n; first.Begin++ {
			taken = append(taken, first.Begin)
		}
		if first.Begin <= first.End {
			p = append(Ports{first}, p...)
		}
	}
	return taken, p
}
