-- A shared executor's logs are copied again if one of its tasks ends after a copy has begun.
-- name: LogCopyInsert :exec
INSERT INTO log_copies AS c (job_id, index, attempt, executor, task_id, agent_id, assigned_at, due)
SELECT unnest(@job_id::bigint[]), unnest(@index::integer[]), unnest(@attempt::integer[]), unnest(@executor::text[]),
       unnest(@task_id::text[]), unnest(@agent_id::text[]), unnest(@assigned_at::timestamptz[]), unnest(@due::timestamptz[])
ON CONFLICT (job_id, index, attempt, executor) DO UPDATE SET tries = 0, due = excluded.due WHERE c.tries > 0;

-- Takes copies that are due. Each is due again after a wait that doubles, unless it is done by then.
-- name: LogCopyTake :many
UPDATE log_copies AS c SET tries = c.tries + 1, due = now() + sqlc.arg(first_wait)::interval * power(2, c.tries)
WHERE c.ctid = ANY(ARRAY(SELECT d.ctid FROM log_copies AS d WHERE d.tries >= 0 AND d.due <= now() ORDER BY d.due LIMIT sqlc.arg(most) FOR UPDATE SKIP LOCKED))
RETURNING c.*, EXISTS (SELECT FROM jobs WHERE id = c.job_id) AS kept;

-- name: LogCopyDelete :exec
DELETE FROM log_copies
WHERE ctid = ANY(ARRAY(
    SELECT (
        SELECT c.ctid FROM log_copies AS c
        WHERE (c.job_id, c.index, c.attempt, c.executor) = (done.job_id, done.index, done.attempt, done.executor) AND c.tries > 0
        FOR UPDATE SKIP LOCKED
    )
    FROM (
        SELECT unnest(@job_id::bigint[]) AS job_id, unnest(@index::integer[]) AS index, unnest(@attempt::integer[]) AS attempt, unnest(@executor::text[]) AS executor
    ) AS done
));
