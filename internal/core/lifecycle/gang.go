package lifecycle

// MaxGang is the most tasks that a gang may have. All are assigned in one commit, and each is told every host.
const MaxGang = 256

// Gang is what a job has besides, if its Policy says so. Its tasks end one by one, and none is retried by itself.
// When the last has ended, the job is retried as a whole or has ended.
type Gang struct {
	// Endings are those since its tasks last started.
	Endings Endings
	// Failures and FreeRetries are as a task's.
	Failures, FreeRetries int32
}

// Broken reports whether an attempt has not succeeded, so that the rest are to be killed.
func (g Gang) Broken() bool { return g.Endings&^endRan != 0 }

// endInGang notes how an attempt has ended, and reports whether the gang is now retried. See Changes.Regrouped.
func (t *Transition) endInGang() bool {
	job, gang, e := &t.Job, &t.Job.Gang, t.ending()
	if gang.Broken() { // Only the first exit code tells the cause. The others follow from that task's end.
		e &^= endFatal
	}
	if e.any(endFailed) && t.Task.Attempt.Kill.Cause == ForPreemption { // It has missed a task that its kill reached sooner.
		e |= endPreempted
	}
	if gang.Endings |= e; job.Counts.Running > 0 || !gang.Broken() || job.Stopped() {
		return false
	}
	wait, again := job.Policy.retryAfter(gang.Endings, &gang.Failures, &gang.FreeRetries)
	if again {
		gang.Endings, job.Counts, job.Ready = 0, Counts{Pending: job.Policy.Count}, job.Policy.Count
		if wait > 0 {
			job.StartAt = t.now.Add(wait)
		}
	}
	return again
}

// AssignTogether opens an attempt in each place, or none. A gang needs a place for each of its tasks, in
// order of index. Any other job takes one place.
func (b *Batch) AssignTogether(id JobID, places []Place, nonce func() uint32, onlyFresh bool) (attempts []AttemptID) {
	job := b.jobs[id]
	retries, fresh := job.Startable()
	if count := len(places); job.Policy.Gang && (count != int(job.Policy.Count) || int(fresh) != count && (int(retries) != count || len(b.ready[id]) != count)) {
		return nil
	}
	for _, place := range places {
		if attempt, ok := b.assign(id, place, nonce(), onlyFresh); ok {
			attempts = append(attempts, attempt)
		}
	}
	return attempts
}
