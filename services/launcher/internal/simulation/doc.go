// Package simulation runs the real launcher sessions and the real state machine
// against a fake store, broker and Mesos, on fake time and under faults. It holds
// only tests. Its jobs are commands, gangs, tasks on shared executors, pools, and the runs of a schedule.
//
// A seed decides everything: the cluster, the jobs, which faults occur and when.
// Faults stop after a minute, and all work must then finish. The audits compare what
// Tender sent and stored with what happened on the agents.
//
//	go test ./services/launcher/internal/simulation -seeds 50000
//	go test ./services/launcher/internal/simulation -run TestInvariants -v -seed 7
//
// The second replays one seed and prints its trace.
package simulation
