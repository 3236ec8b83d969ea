package resource

// A Tally is a running sum of scalars by name, in thousandths. It ignores
// reservations and ranges, as fair shares do.
type Tally map[string]int64

// Add counts s.
func (t Tally) Add(s Set) { t.count(s, 1) }

// Remove undoes an Add of s.
func (t Tally) Remove(s Set) { t.count(s, -1) }

func (t Tally) count(s Set, sign int64) {
	for k, a := range s.amounts {
		if t[k.name] += sign * a.thousandths; t[k.name] == 0 {
			delete(t, k.name)
		}
	}
}

// DominantShare returns the largest fraction that t has of any scalar in total.
func (t Tally) DominantShare(total Tally) (share float64) {
	for name, held := range t {
		if all := total[name]; all > 0 {
			share = max(share, float64(held)/float64(all))
		}
	}
	return share
}
