-- +goose Up

ALTER TABLE jobs
    ADD fatal_codes bytea NOT NULL DEFAULT '', -- lifecycle.ExitCodes
    ADD start_at timestamptz, -- until it has come
    ADD skipped integer NOT NULL DEFAULT 0,
    ADD workflow bigint NOT NULL DEFAULT 0,
    -- lifecycle.Parents: Jobs and Tasks, each as Waiting, Failed and NotNeeded. Empty is all zero.
    ADD unmet integer[] NOT NULL DEFAULT '{}',
    ADD per_task boolean NOT NULL DEFAULT false,
    ADD unscanned integer NOT NULL DEFAULT 0,
    -- How many dependencies have ever named it, and how many of those per task.
    ADD children integer NOT NULL DEFAULT 0,
    ADD children_per_task integer NOT NULL DEFAULT 0,
    DROP CONSTRAINT no_task_is_lost,
    ADD CONSTRAINT no_task_is_lost CHECK (pending + running + succeeded + failed + killed + skipped = count) NOT VALID,
    ADD CONSTRAINT a_blocked_job_counts_its_parents CHECK (0 <= ALL (unmet) AND skipped >= 0) NOT VALID;
CREATE INDEX jobs_to_start ON jobs (start_at) WHERE start_at IS NOT NULL;
CREATE INDEX jobs_by_workflow ON jobs (workflow, id) WHERE workflow <> 0;
CREATE INDEX workflows_by_end ON jobs (workflow, ended_at) WHERE workflow <> 0;

-- One row for each entry of a job's `after`. It goes with the child, and may outlast the parent.
CREATE TABLE dependencies (
    child_id  bigint NOT NULL,
    entry     integer NOT NULL,
    parent_id bigint NOT NULL,
    condition smallint NOT NULL, -- When
    per_task  boolean NOT NULL,
    outputs   boolean NOT NULL,
    seen      smallint NOT NULL DEFAULT 0, -- the parent's lifecycle.Conclusion, as the child's counts have it
    PRIMARY KEY (child_id, entry)
);
CREATE INDEX dependencies_by_parent ON dependencies (parent_id, seen);
CREATE INDEX dependencies_per_task ON dependencies (parent_id) WHERE per_task;
CREATE INDEX dependencies_of_tasks ON dependencies (child_id) WHERE per_task;

-- Jobs with more to settle than one transaction would: children that have not seen their conclusion, or tasks to scan.
CREATE TABLE unsettled_jobs (job_id bigint PRIMARY KEY) WITH (vacuum_truncate = false);
