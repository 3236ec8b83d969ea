-- Ports are as in LiveTaskPut.
-- name: AttemptInsert :exec
INSERT INTO attempts (
    job_id, index, attempt, nonce, agent_id, hostname, ports, assigned_at, started_at, ended_at,
    outcome, exit_code, reason, stderr_tail, task_end, executor_id, units, peak_memory, cpu_time, bundle_first, bundle_size
)
SELECT
    unnest(@job_id::bigint[]),
    unnest(@index::integer[]),
    unnest(@attempt::integer[]),
    unnest(@nonce::bigint[]),
    unnest(@agent_id::text[]),
    unnest(@hostname::text[]),
    unnest(@ports::text[])::integer[],
    unnest(@assigned_at::timestamptz[]),
    unnest(@started_at::timestamptz[]),
    unnest(@ended_at::timestamptz[]),
    unnest(@outcome::smallint[]),
    unnest(@exit_code::integer[]),
    unnest(@reason::text[]),
    unnest(@stderr_tail::text[]),
    unnest(@task_end::text[]),
    unnest(@executor_id::text[]),
    unnest(@units::integer[]),
    unnest(@peak_memory::bigint[]),
    unnest(@cpu_time::interval[]),
    unnest(@bundle_first::integer[]),
    unnest(@bundle_size::integer[]);

-- name: AttemptGet :one
SELECT * FROM attempts WHERE job_id = @job_id AND index = @index AND attempt = @attempt;

-- name: AttemptListLatest :many
SELECT job_id, index, attempt, nonce, agent_id, hostname, ports, assigned_at, started_at, ended_at, outcome, exit_code, reason,
    (CASE WHEN @tails::boolean THEN stderr_tail ELSE '' END)::text AS stderr_tail, task_end, executor_id, units, serial, peak_memory, cpu_time, bundle_first, bundle_size
FROM attempts
WHERE (job_id, index, attempt) IN (
    SELECT latest.job_id, latest.index, latest.attempt
    FROM (SELECT unnest(@index::integer[]) AS index) AS wanted, LATERAL (
        SELECT a.job_id, a.index, a.attempt FROM attempts AS a
        WHERE a.job_id = @job_id AND a.index = wanted.index
        ORDER BY a.attempt DESC
        LIMIT @per_task
    ) AS latest
)
ORDER BY index, attempt
LIMIT @most;

-- name: AttemptListIndexes :many
SELECT index FROM attempts
WHERE job_id = @job_id AND index >= @first AND task_end = @task_end AND serial >= @from_serial AND serial < @past_serial
ORDER BY index
LIMIT @page_size;

-- Deletes attempts, with their results, outputs and logs, unless PayloadList would miss one: its task's latest result,
-- or its last attempt on a shared executor that may have run.
-- name: AttemptForget :exec
WITH gone AS (
    DELETE FROM attempts AS old
    USING (SELECT unnest(@job_id::bigint[]) AS job_id, unnest(@index::integer[]) AS index, unnest(@attempt::integer[]) AS attempt) AS named
    WHERE (old.job_id, old.index, old.attempt) = (named.job_id, named.index, named.attempt)
      AND old.attempt IS DISTINCT FROM (SELECT max(r.attempt) FROM results AS r WHERE r.job_id = old.job_id AND r.index = old.index)
      AND (old.executor_id = '' OR old.attempt IS DISTINCT FROM (
          SELECT max(a.attempt) FROM attempts AS a
          WHERE a.job_id = old.job_id AND a.index = old.index AND (a.started_at IS NOT NULL OR a.outcome = ANY(@unsure_outcomes::smallint[]))
      ))
    RETURNING old.job_id, old.index, old.attempt
), names AS (
    DELETE FROM outputs AS o USING gone WHERE (o.job_id, o.index, o.attempt) = (gone.job_id, gone.index, gone.attempt)
), discarded AS (
    UPDATE stored_pieces AS s SET discarded = true FROM gone WHERE (s.job_id, s.index, s.attempt) = (gone.job_id, gone.index, gone.attempt)
)
DELETE FROM result_pieces AS p USING gone WHERE (p.job_id, p.index, p.attempt) = (gone.job_id, gone.index, gone.attempt);

-- Takes back the ends of those of some tasks that have failed or been killed, and returns what they were.
-- name: AttemptReopen :many
WITH last AS (
    SELECT a.index, a.attempt, a.task_end FROM attempts AS a
    WHERE a.job_id = @job_id AND a.index = ANY(@index::integer[]) AND a.task_end <> ''
), reopened AS (
    UPDATE attempts AS a SET task_end = '' FROM last
    WHERE a.job_id = @job_id AND a.index = ANY(@index::integer[]) AND (a.index, a.attempt) = (last.index, last.attempt) AND last.task_end <> 'succeeded'
)
SELECT last.index, last.attempt, last.task_end FROM last ORDER BY last.index;
