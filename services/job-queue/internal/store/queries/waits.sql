-- name: ClockRead :one
SELECT now()::timestamptz;

-- For each job, in order: since when its next task could start, or now if none can,
-- and when the first of its backoffs ends. With = for BETWEEN, Postgres would search
-- all tasks by wake_at once one job has most of them.
-- name: WaitListByJob :many
SELECT now()::timestamptz AS now,
       coalesce((SELECT since FROM demand WHERE demand.job_id = wanted.id ORDER BY retry DESC LIMIT 1), now())::timestamptz AS since,
       (
           SELECT wake_at FROM live_tasks
           WHERE live_tasks.job_id BETWEEN wanted.id AND wanted.id AND phase = 'backoff'
           ORDER BY live_tasks.job_id, wake_at
           LIMIT 1
       )::timestamptz AS retry_at
FROM unnest(@ids::bigint[]) WITH ORDINALITY AS wanted (id, place)
ORDER BY wanted.place;

-- Walks a queue's demand in order until it has met the wanted rows. If it comes to the
-- bound first, it gives that row too.
-- name: WaitCountAhead :many
SELECT job_id, ahead, (place = @bound::bigint)::boolean AS at_bound
FROM (
    SELECT job_id, retry, row_number() OVER so_far AS place, (sum(tasks) OVER so_far - tasks)::bigint AS ahead
    FROM demand WHERE queue = @queue
    WINDOW so_far AS (ORDER BY priority DESC, retry DESC, job_id ROWS UNBOUNDED PRECEDING)
    ORDER BY priority DESC, retry DESC, job_id
    LIMIT @bound::bigint
) AS front
WHERE (retry AND job_id = ANY(@retrying::bigint[])) OR (NOT retry AND job_id = ANY(@fresh::bigint[])) OR place = @bound::bigint
LIMIT @wanted;
