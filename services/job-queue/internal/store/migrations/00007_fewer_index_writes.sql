-- A released replica may run beside this one. It lists jobs by state, and finds the first
-- line, more slowly.

-- +goose Up

-- Both locks, in their order. A writer locks tables in another order, and would deadlock.
SELECT pg_advisory_xact_lock(1952804453), pg_advisory_xact_lock(1952804452);

-- No index names a column that a job's start or a task's success changes, and a page has
-- room for a second version of each row. So those updates write to no index.
DROP INDEX jobs_by_state;
CREATE INDEX jobs_live ON jobs (id) WHERE ended_at IS NULL;
CREATE INDEX jobs_troubled ON jobs (id) WHERE failed > 0 OR stop_cause <> 0;
ALTER TABLE jobs SET (fillfactor = 45);

-- When Postgres last saw a table all but empty, it takes every index for equally cheap, and
-- may read through one of these for each lookup by a job's id. Their conditions leave
-- out no row that matters, and keep them from queries that do not name their first column.
DROP INDEX jobs_by_queue, demand_by_rank, demand_in_order;
CREATE INDEX jobs_by_queue ON jobs (queue, id) WHERE queue <> '';
CREATE INDEX demand_by_rank ON demand (queue, priority DESC, retry DESC, job_id) WHERE queue <> '';
CREATE INDEX demand_in_order ON demand (line, priority DESC, job_id) WHERE line IS NOT NULL;

-- These fill again soon, and giving pages back would lock writers out.
ALTER TABLE demand SET (vacuum_truncate = false);
ALTER TABLE live_tasks SET (vacuum_truncate = false);
