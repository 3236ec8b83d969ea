-- name: DemandInsert :copyfrom
INSERT INTO demand (job_id, retry, line, queue, priority, tasks, since) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: DemandPut :exec
INSERT INTO demand (job_id, retry, line, queue, priority, tasks, since)
SELECT unnest(@job_id::bigint[]), unnest(@retry::boolean[]), unnest(@line::bigint[]), unnest(@queue::text[]),
       unnest(@priority::integer[]), unnest(@tasks::integer[]), @now::timestamptz
ON CONFLICT (job_id, retry) DO UPDATE SET line = excluded.line, tasks = excluded.tasks;

-- name: DemandDelete :exec
DELETE FROM demand
WHERE ctid = ANY(ARRAY(
    SELECT (SELECT d.ctid FROM demand AS d WHERE d.job_id = gone.job_id AND d.retry = gone.retry)
    FROM (SELECT unnest(@job_id::bigint[]) AS job_id, unnest(@retry::boolean[]) AS retry) AS gone
));

-- Hops along the index from the front of one line to the next, so it costs the
-- number of lines and not their length. The first condition admits any line, and the index.
-- Here and in DemandFronts, a job whose secrets cannot be decrypted is passed over.
-- name: DemandLines :many
WITH RECURSIVE fronts AS (
    (
        SELECT d.*, lead(d.line) OVER (ORDER BY d.line, d.priority DESC, d.job_id) AS next_line
        FROM demand AS d WHERE d.line >= -9223372036854775808
          AND coalesce((SELECT s.key_id = ANY(@readable_keys::text[]) FROM job_secrets AS s WHERE s.job_id = d.job_id), true)
        ORDER BY d.line, d.priority DESC, d.job_id
        LIMIT 1
    )
    UNION ALL
    SELECT next.* FROM fronts, LATERAL (
        SELECT d.*, lead(d.line) OVER (ORDER BY d.line, d.priority DESC, d.job_id) AS next_line
        FROM demand AS d WHERE d.line > fronts.line
          AND coalesce((SELECT s.key_id = ANY(@readable_keys::text[]) FROM job_secrets AS s WHERE s.job_id = d.job_id), true)
        ORDER BY d.line, d.priority DESC, d.job_id
        LIMIT 1
    ) AS next
)
SELECT line, queue, retry, job_id, priority, tasks, since, (next_line IS NOT DISTINCT FROM line)::boolean AS more,
       (retry AND (SELECT suspects > 0 FROM jobs WHERE id = fronts.job_id))::boolean AS alone,
       (SELECT shape FROM job_specs WHERE job_specs.job_id = fronts.job_id)::bytea AS shape,
       (SELECT owner FROM job_specs WHERE job_specs.job_id = fronts.job_id)::text AS owner
FROM fronts;

-- name: DemandFronts :many
SELECT front.line, front.job_id, front.priority, front.tasks, front.since
FROM (SELECT unnest(@line::bigint[]) AS line, unnest(@depth::integer[]) AS depth) AS wanted, LATERAL (
    SELECT * FROM demand AS d WHERE d.line = wanted.line
      AND coalesce((SELECT s.key_id = ANY(@readable_keys::text[]) FROM job_secrets AS s WHERE s.job_id = d.job_id), true)
    ORDER BY d.priority DESC, d.job_id LIMIT wanted.depth
) AS front
ORDER BY front.line, front.priority DESC, front.job_id;
