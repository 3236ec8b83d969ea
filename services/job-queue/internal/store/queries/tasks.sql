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
