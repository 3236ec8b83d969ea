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

-- name: DemandNoteChanges :exec
WITH next AS (UPDATE demand_version SET version = version + 1 RETURNING version)
INSERT INTO demand_changes (slot, lines) SELECT next.version % sqlc.arg(ring)::bigint, @lines::bigint[] FROM next
ON CONFLICT (slot) DO UPDATE SET lines = excluded.lines;

-- The demand's version; the lines that the versions after one have changed, as far as fills a page; and the hosts that get no tasks.
-- name: DemandChanges :one
WITH later AS (
    SELECT number, (SELECT c.lines FROM demand_changes AS c WHERE c.slot = number % sqlc.arg(ring)::bigint) AS lines
    FROM demand_version AS v, generate_series(sqlc.arg(after)::bigint + 1, least(v.version, sqlc.arg(after)::bigint + sqlc.arg(ring)::bigint)) AS number
    WHERE sqlc.arg(wanted)::boolean
), page AS (
    SELECT number, lines FROM (SELECT *, sum(cardinality(lines)) OVER (ORDER BY number) - cardinality(lines) AS before FROM later) AS counted
    WHERE before < sqlc.arg(page_size)::bigint
)
SELECT version, coalesce((SELECT max(number) FROM page), version)::bigint AS through,
       ARRAY(SELECT DISTINCT unnest(lines) FROM page)::bigint[] AS lines,
       ARRAY(SELECT hostname FROM cordons ORDER BY hostname)::text[] AS cordoned
FROM demand_version;

-- Hops along the index from one line to the next, so it costs the number of lines and not their length.
-- name: DemandLines :many
WITH RECURSIVE lines AS (
    (SELECT d.line FROM demand AS d WHERE d.line >= @first::bigint ORDER BY d.line LIMIT 1)
    UNION ALL
    SELECT next.line FROM lines, LATERAL (SELECT d.line FROM demand AS d WHERE d.line > lines.line ORDER BY d.line LIMIT 1) AS next
)
SELECT lines.line FROM lines LIMIT @page_size;

-- The first jobs of some lines, passing over those whose secrets cannot be decrypted. Only a line's first row has its shape and owner.
-- name: DemandFronts :many
SELECT front.line, front.queue, front.retry, front.job_id, front.priority, front.tasks, front.since,
       coalesce(spec.shape, '')::bytea AS shape, coalesce(spec.owner, '')::text AS owner,
       (front.retry AND (SELECT suspects > 0 FROM jobs WHERE id = front.job_id))::boolean AS alone
FROM (SELECT unnest(@line::bigint[]) AS line, unnest(@depth::integer[]) AS depth) AS wanted CROSS JOIN LATERAL (
    SELECT d.*, row_number() OVER (ORDER BY d.priority DESC, d.job_id ROWS UNBOUNDED PRECEDING) AS place
    FROM demand AS d WHERE d.line = wanted.line
      AND coalesce((SELECT s.key_id = ANY(@readable_keys::text[]) FROM job_secrets AS s WHERE s.job_id = d.job_id), true)
    ORDER BY d.priority DESC, d.job_id LIMIT wanted.depth
) AS front LEFT JOIN LATERAL (SELECT j.shape, j.owner FROM job_specs AS j WHERE j.job_id = front.job_id AND front.place = 1 LIMIT 1) AS spec ON true
ORDER BY front.line, front.place;
