package matcher

import "container/heap"

// ranking is a heap, whose first item is its least.
type ranking[T any] struct {
	items   []T
	compare func(a, b T) int
}

func rank[T any](items []T, compare func(a, b T) int) *ranking[T] {
	r := &ranking[T]{items, compare}
	heap.Init(r)
	return r
}

func (r *ranking[T]) first() T { return r.items[0] }

// settle ranks the first item anew, or drops it.
func (r *ranking[T]) settle(keep bool) {
	if keep {
		heap.Fix(r, 0)
	} else {
		heap.Pop(r)
	}
}

func (r *ranking[T]) add(item T) { heap.Push(r, item) }

func (r *ranking[T]) Len() int           { return len(r.items) }
func (r *ranking[T]) Less(i, j int) bool { return r.compare(r.items[i], r.items[j]) < 0 }
func (r *ranking[T]) Swap(i, j int)      { r.items[i], r.items[j] = r.items[j], r.items[i] }
func (r *ranking[T]) Push(item any)      { r.items = append(r.items, item.(T)) }

func (r *ranking[T]) Pop() any {
	r.items = r.items[:len(r.items)-1]
	return nil
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
