-- A released replica may run beside this one for as long as there is no pool: the new
-- columns have defaults, and the new constraint is the old one for any other job.

-- +goose Up

-- The writers' turn. A writer locks tables in another order, and would deadlock.
SELECT pg_advisory_xact_lock(1952804452);

-- The new columns are a lifecycle.Pool. The rows that there are need no checking.
ALTER TABLE jobs
    ADD pool_kind    smallint NOT NULL DEFAULT 0,
    ADD pool_size    integer NOT NULL DEFAULT 0,
    ADD pool_workers integer NOT NULL DEFAULT 0,
    ADD pool_units   integer NOT NULL DEFAULT 0,
    ADD pool_held    integer NOT NULL DEFAULT 0,
    ADD resume_at    timestamptz,
    ADD crashes      integer NOT NULL DEFAULT 0,
    ADD crashed_at   timestamptz,
    ADD CONSTRAINT pool_is_within_its_size CHECK (pool_units BETWEEN 0 AND pool_size) NOT VALID,
    ADD CONSTRAINT pool_backoff_ends CHECK ((pool_held > 0) = (resume_at IS NOT NULL)) NOT VALID,
    DROP CONSTRAINT ended_job_has_an_end_time,
    ADD CONSTRAINT ended_job_has_an_end_time
        CHECK ((pending + running = 0 AND (pool_kind = 0 OR stop_cause <> 0)) = (ended_at IS NOT NULL)) NOT VALID;
CREATE INDEX jobs_live_pools ON jobs (id) WHERE pool_kind <> 0 AND ended_at IS NULL;
CREATE INDEX jobs_to_resume ON jobs (resume_at) WHERE resume_at IS NOT NULL;

-- Only workers have units.
ALTER TABLE live_tasks
    ADD units   integer NOT NULL DEFAULT 0,
    ADD release smallint NOT NULL DEFAULT 0; -- lifecycle.Release
ALTER TABLE attempts ADD units integer NOT NULL DEFAULT 0;
CREATE INDEX attempts_of_workers ON attempts (ended_at) WHERE units > 0;

-- Apart from jobs, so that a renewal needs no turn.
CREATE TABLE pool_leases (
    job_id  bigint PRIMARY KEY REFERENCES job_specs ON DELETE CASCADE,
    term    interval NOT NULL,
    ends_at timestamptz NOT NULL
) WITH (fillfactor = 80);
