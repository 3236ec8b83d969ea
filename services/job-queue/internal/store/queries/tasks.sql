-- A job can grow by a million rows before the statistics hear of it. Postgres would then
-- read all of them and sort, where an index in order could stop after a page.
-- name: TaskWalkIndexes :exec
SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true);

-- name: TaskListLive :many
SELECT index FROM live_tasks
WHERE job_id = @job_id AND index >= @first AND index < @past AND (phase = 'open') = @open::boolean
ORDER BY index
LIMIT @page_size;

-- name: TaskListSucceeded :many
SELECT index FROM attempts
WHERE job_id = @job_id AND index >= @first AND index < @past AND task_end = 'succeeded'
ORDER BY index
LIMIT @page_size;

-- Not min(), which reads every row of a job that the statistics have not heard of.
-- name: TaskFirstLive :one
SELECT coalesce(
    (SELECT index FROM live_tasks WHERE job_id = @job_id AND index >= @first ORDER BY index LIMIT 1), @otherwise::integer
)::integer;

-- name: TaskListUnbegun :many
SELECT n::integer FROM generate_series(sqlc.arg(first)::integer, sqlc.arg(past)::integer - 1) AS n
WHERE (SELECT true FROM live_tasks AS t WHERE t.job_id = @job_id AND t.index = n AND t.attempt > 0) IS NULL
  AND (SELECT true FROM attempts AS a WHERE a.job_id = @job_id AND a.index = n LIMIT 1) IS NULL
LIMIT @page_size;

-- The start of each task's input, if one upload has one for each.
-- name: TaskListInputs :many
SELECT c.index, substr(c.data, 1, sqlc.arg(most_bytes)::integer)::bytea AS input
FROM uploads AS u JOIN upload_chunks AS c ON c.upload = u.serial WHERE u.id = @upload_id::text AND c.index = ANY(@index::integer[]);
