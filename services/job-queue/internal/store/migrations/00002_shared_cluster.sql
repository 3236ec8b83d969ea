-- A replica that knows only the first schema may run beside this one, so new columns
-- have defaults, and nothing relies on every writer knowing the new tables.

-- +goose Up

-- The writers' turn. A writer locks tables in another order, and would deadlock.
SELECT pg_advisory_xact_lock(1952804452);

-- One row at most. A crash empties it, and the launcher's next view fills it again,
-- so versions are random: a counter would repeat one that a replica has cached.
CREATE UNLOGGED TABLE cluster_view (
    version uuid NOT NULL,
    view    bytea NOT NULL -- tender.control.v1.View
);
CREATE UNIQUE INDEX cluster_view_is_one_row ON cluster_view ((true));
ALTER TABLE cluster_view ALTER view SET STORAGE EXTERNAL; -- too short-lived to compress

CREATE TABLE cordons (
    hostname text COLLATE "C" PRIMARY KEY, -- as Mesos spells it
    reason   text NOT NULL,
    since    timestamptz NOT NULL,
    drain_at timestamptz
);

-- The values that were taken out of a job's spec, in the order of its secrets.
CREATE TABLE job_secrets (
    job_id        bigint PRIMARY KEY REFERENCES job_specs ON DELETE CASCADE,
    secret_values bytea[] NOT NULL
);

-- Only to count the tasks ahead of a job.
ALTER TABLE demand ADD queue text COLLATE "C" NOT NULL DEFAULT '';
UPDATE demand SET queue = jobs.queue FROM jobs WHERE jobs.id = demand.job_id;
CREATE INDEX demand_by_rank ON demand (queue, priority DESC, retry DESC, job_id);

ALTER TABLE live_tasks ADD evict_at timestamptz;
CREATE INDEX live_tasks_backing_off ON live_tasks (job_id, wake_at) WHERE phase = 'backoff';
