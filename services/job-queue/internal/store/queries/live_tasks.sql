-- Lookups are written so that they cannot become scans: Postgres often takes this table
-- for empty, since it was when it last looked.
-- name: LiveTaskListByID :many
SELECT found.*
FROM (SELECT DISTINCT unnest(@job_id::bigint[]) AS job_id, unnest(@index::integer[]) AS index) AS wanted, LATERAL (
    SELECT t.* FROM live_tasks AS t WHERE t.job_id = wanted.job_id AND t.index = wanted.index LIMIT 1
) AS found;

-- name: LiveTaskListReady :many
SELECT ready.*
FROM (SELECT unnest(@job_id::bigint[]) AS job_id, unnest(@count::integer[]) AS count) AS wanted, LATERAL (
    SELECT t.* FROM live_tasks AS t
    WHERE t.job_id = wanted.job_id AND t.phase = 'ready'
    ORDER BY t.index
    LIMIT wanted.count
) AS ready
ORDER BY ready.job_id, ready.index;

-- In the order of LiveTaskListReady. A task that was handed back from a bundle has nothing against its host.
-- name: LiveTaskListReadyHosts :many
SELECT ready.job_id, ARRAY(
    SELECT a.hostname FROM attempts AS a WHERE a.job_id = ready.job_id AND a.index = ready.index AND (a.bundle_size = 0 OR a.started_at IS NOT NULL)
    ORDER BY a.attempt DESC LIMIT 8
)::text[] AS hostnames
FROM (SELECT unnest(@job_id::bigint[]) AS job_id, unnest(@count::integer[]) AS count) AS wanted, LATERAL (
    SELECT t.job_id, t.index FROM live_tasks AS t
    WHERE t.job_id = wanted.job_id AND t.phase = 'ready'
    ORDER BY t.index
    LIMIT wanted.count
) AS ready
ORDER BY ready.job_id, ready.index;

-- name: LiveTaskListDue :many
SELECT * FROM live_tasks WHERE wake_at <= @now ORDER BY wake_at LIMIT @batch_size;

-- When a task next wakes, a pool's backoff ends or a job may start, if ever, and whether messages wait for executors.
-- name: DueGet :one
SELECT clock_timestamp()::timestamptz AS now,
       least(
           (SELECT wake_at FROM live_tasks WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1),
           (SELECT resume_at FROM jobs WHERE resume_at IS NOT NULL ORDER BY resume_at LIMIT 1),
           (SELECT start_at FROM jobs WHERE start_at IS NOT NULL ORDER BY start_at LIMIT 1)
       )::timestamptz AS due,
       EXISTS (SELECT FROM executor_messages WHERE to_executors) AS messages;

-- name: LiveTaskListOpen :many
SELECT sqlc.embed(live_tasks),
       j.queue, j.priority, j.at_most_once, s.owner, s.shape, coalesce(j.stop_cause <> 0 OR live_tasks.kill_at <= now(), false)::boolean AS leaving
FROM live_tasks, LATERAL (SELECT * FROM jobs WHERE id = live_tasks.job_id OFFSET 0) AS j, LATERAL (SELECT * FROM job_specs WHERE job_specs.job_id = live_tasks.job_id OFFSET 0) AS s
WHERE phase = 'open' AND (live_tasks.job_id, live_tasks.index) > (@after_job::bigint, @after_index::integer)
ORDER BY live_tasks.job_id, live_tasks.index
LIMIT @page_size;

-- A scan: drains are too rare to pay for an index with every attempt.
-- name: LiveTaskListOnHost :many
SELECT * FROM live_tasks WHERE phase = 'open' AND hostname = @hostname;

-- Each item of ports is an array's text, since an array of arrays must be square.
-- name: LiveTaskPut :exec
INSERT INTO live_tasks (
    job_id, index, phase, failures, free_retries, wake_at,
    attempt, nonce, agent_id, hostname, ports, assigned_at, started_at, unreachable_at, kill_at, executor_id,
    units, kill_cause, suspect, kill_for, bundle_first, bundle_size
)
SELECT
    unnest(@job_id::bigint[]),
    unnest(@index::integer[]),
    unnest(@phase::text[]),
    unnest(@failures::integer[]),
    unnest(@free_retries::integer[]),
    unnest(@wake_at::timestamptz[]),
    unnest(@attempt::integer[]),
    unnest(@nonce::bigint[]),
    unnest(@agent_id::text[]),
    unnest(@hostname::text[]),
    unnest(@ports::text[])::integer[],
    unnest(@assigned_at::timestamptz[]),
    unnest(@started_at::timestamptz[]),
    unnest(@unreachable_at::timestamptz[]),
    unnest(@kill_at::timestamptz[]),
    unnest(@executor_id::text[]),
    unnest(@units::integer[]),
    unnest(@kill_cause::smallint[]),
    unnest(@suspect::boolean[]),
    unnest(@kill_for::bigint[]),
    unnest(@bundle_first::integer[]),
    unnest(@bundle_size::integer[])
ON CONFLICT (job_id, index) DO UPDATE
SET phase = excluded.phase, failures = excluded.failures, free_retries = excluded.free_retries,
    wake_at = excluded.wake_at, attempt = excluded.attempt, nonce = excluded.nonce, agent_id = excluded.agent_id,
    hostname = excluded.hostname, ports = excluded.ports, assigned_at = excluded.assigned_at,
    started_at = excluded.started_at, unreachable_at = excluded.unreachable_at, kill_at = excluded.kill_at,
    executor_id = excluded.executor_id, units = excluded.units, kill_cause = excluded.kill_cause, suspect = excluded.suspect,
    kill_for = excluded.kill_for, bundle_first = excluded.bundle_first, bundle_size = excluded.bundle_size,
    peak_memory = CASE live_tasks.attempt WHEN excluded.attempt THEN live_tasks.peak_memory ELSE 0 END,
    cpu_time = CASE live_tasks.attempt WHEN excluded.attempt THEN live_tasks.cpu_time ELSE '0' END;

-- name: LiveTaskDelete :exec
DELETE FROM live_tasks
WHERE ctid = ANY(ARRAY(
    SELECT (SELECT t.ctid FROM live_tasks AS t WHERE t.job_id = gone.job_id AND t.index = gone.index)
    FROM (SELECT unnest(@job_id::bigint[]) AS job_id, unnest(@index::integer[]) AS index) AS gone
));

-- name: LiveTaskWakeOpen :exec
UPDATE live_tasks SET wake_at = @now WHERE job_id = ANY(@job_id::bigint[]) AND phase = 'open';

-- Makes all the tasks of some gangs ready, however they have ended.
-- name: LiveTaskRegroup :exec
WITH last AS (UPDATE attempts SET task_end = '' WHERE attempts.job_id = ANY(@job_id::bigint[]) AND task_end <> '' RETURNING attempts.*)
INSERT INTO live_tasks (job_id, index, phase, attempt, nonce, agent_id, hostname, ports, assigned_at)
SELECT last.job_id, last.index, 'ready', last.attempt, last.nonce, last.agent_id, last.hostname, last.ports, last.assigned_at FROM last;

-- name: LiveTaskNoteUsage :exec
UPDATE live_tasks SET peak_memory = greatest(peak_memory, sample.memory), cpu_time = greatest(live_tasks.cpu_time, sample.cpu_time)
FROM (
    SELECT unnest(@job_id::bigint[]) AS job_id, unnest(@index::integer[]) AS index, unnest(@attempt::integer[]) AS attempt,
           unnest(@memory::bigint[]) AS memory, unnest(@cpu_time::interval[]) AS cpu_time
) AS sample
WHERE live_tasks.ctid = (SELECT t.ctid FROM live_tasks AS t WHERE (t.job_id, t.index, t.attempt) = (sample.job_id, sample.index, sample.attempt) AND t.phase = 'open');
