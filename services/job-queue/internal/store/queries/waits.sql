-- name: ClockRead :one
SELECT now()::timestamptz;

-- For each job: since when its next task could start, and when its next backoff ends.
-- name: WaitListByJob :many
SELECT wanted.id::bigint AS id,
       (SELECT since FROM demand WHERE demand.job_id = wanted.id ORDER BY retry DESC LIMIT 1)::timestamptz AS since,
       (SELECT min(wake_at) FROM live_tasks WHERE live_tasks.job_id = wanted.id AND phase = 'backoff')::timestamptz AS retry_at
FROM (SELECT unnest(@ids::bigint[]) AS id) AS wanted;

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
