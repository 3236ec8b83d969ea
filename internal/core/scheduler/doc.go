// Package scheduler has the decisions of scheduling, in packages that do no I/O and read no clock:
//
//	cluster   the agents, what runs on them, and the filter that says where a task fits
//	match     a round: which queue goes next, which task, on which offer, and what is reserved
//	explain   why a job waits
//	forecast  when it should start
//	agentset  the bit sets with which the filter judges many agents at once
//
// The launcher keeps a cluster.State, calls match.Match with it, and commits the plan. It also
// gives the job-queue a copy of that state, the view, from which explain answers users.
// docs/design/scheduling.md gives the rules.
package scheduler
