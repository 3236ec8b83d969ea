// Package lifecycle is the state machine of jobs, tasks and attempts. It does no
// I/O, reads no clock, and knows Mesos only through an [Observation].
//
// Every change is one [Transition]. A [Batch] strings steps together for one
// transaction. Its caller
//
//  1. loads the jobs and live tasks that the facts are about,
//  2. applies the facts,
//  3. stores the batch's [Changes] and commits,
//  4. and only then tells Mesos anything.
//
// A job counts its dependencies that do not hold. Whoever stores a parent's change applies
// [ParentChanged] to its children, which is how they are released, skipped and revived.
//
// A task is live from its first attempt until it ends. Tasks that have not begun
// are only a number in their job, so a million of them cost no more than one.
package lifecycle
