-- A released replica may run beside this one. It lists jobs by state more slowly.

-- +goose Up

-- Both locks, in their order. A writer locks tables in another order, and would deadlock.
SELECT pg_advisory_xact_lock(1952804453), pg_advisory_xact_lock(1952804452);

-- No index names a column that a job's start or a task's success changes, and a page has
-- room for a second version of each row. So those updates write to no index.
DROP INDEX jobs_by_state;
CREATE INDEX jobs_live ON jobs (id) WHERE ended_at IS NULL;
CREATE INDEX jobs_troubled ON jobs (id) WHERE failed > 0 OR stop_cause <> 0;
ALTER TABLE jobs SET (fillfactor = 45);

-- These fill again soon, and giving pages back would lock writers out.
ALTER TABLE demand SET (vacuum_truncate = false);
ALTER TABLE live_tasks SET (vacuum_truncate = false);
