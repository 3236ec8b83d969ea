package lineexec

// observation sums up the threads of a child and of the processes that it started.
type observation struct {
	// hidden says that the system does not show what they do.
	hidden bool
	// running, reading and polling say that some thread runs, is blocked reading the
	// child's input, or waits on a set of files that may include it.
	running, reading, polling bool
	// doubtful says that one waits for a signal, or for another thread with a timeout,
	// as the housekeepers of Go and Java do, and also a Java thread that sleeps.
	doubtful bool
	// waiting says that one sleeps, or waits for anything else from outside.
	waiting bool
	// threads and switches, their context switches, stay equal while none of them runs.
	threads, switches int
}

func (o observation) listening() bool { return o.reading || o.polling }

// starved reports that only more input can wake any of the threads.
func (o observation) starved() bool {
	return o.maybeStarved() && !o.hidden && !o.doubtful && !o.polling
}

func (o observation) maybeStarved() bool {
	return !o.running && !o.waiting && (o.hidden || o.listening())
}
