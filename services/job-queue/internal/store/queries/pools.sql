-- name: PoolUpdate :exec
UPDATE jobs
SET pool_size = new.size, pool_workers = new.workers, pool_units = new.units, pool_held = new.held,
    resume_at = new.resume_at, crashes = new.crashes, crashed_at = new.crashed_at
FROM (
    SELECT
        unnest(@id::bigint[]) AS id,
        unnest(@size::integer[]) AS size,
        unnest(@workers::integer[]) AS workers,
        unnest(@units::integer[]) AS units,
        unnest(@held::integer[]) AS held,
        unnest(@resume_at::timestamptz[]) AS resume_at,
        unnest(@crashes::integer[]) AS crashes,
        unnest(@crashed_at::timestamptz[]) AS crashed_at
) AS new
WHERE jobs.id = new.id;

-- name: PoolListDue :many
SELECT id FROM jobs WHERE resume_at <= @now ORDER BY resume_at LIMIT @batch_size;

-- name: PoolLeaseInsert :copyfrom
INSERT INTO pool_leases (job_id, term, ends_at) VALUES ($1, $2, $3);

-- name: PoolLeaseListByJob :many
SELECT * FROM pool_leases WHERE job_id = ANY(@ids::bigint[]);

-- name: PoolLeaseRenew :exec
UPDATE pool_leases SET ends_at = greatest(ends_at, clock_timestamp() + term + @extra::interval) WHERE job_id = @job_id;

-- name: PoolLeaseListOver :many
SELECT * FROM pool_leases WHERE ends_at <= now() ORDER BY term LIMIT @batch_size;

-- A renewal that comes first keeps its row.
-- name: PoolLeaseTakeOver :many
DELETE FROM pool_leases WHERE job_id = ANY(@ids::bigint[]) AND ends_at <= now() RETURNING job_id;

-- The kill causes 1 and 2 are lifecycle.ForRelease and ForShrinking: the worker has left its pool.
-- name: WorkerList :many
SELECT * FROM live_tasks
WHERE job_id = @job_id AND index >= @first AND (kill_cause NOT IN (1, 2) OR @with_released::boolean)
ORDER BY index
LIMIT @page_size;

-- name: WorkerListNewest :many
SELECT * FROM live_tasks WHERE job_id = @job_id AND kill_cause NOT IN (1, 2) ORDER BY index DESC LIMIT @count;

-- The workers that are present, and those that have ended and not expired.
-- name: WorkerListIndexes :many
(SELECT t.index FROM live_tasks AS t WHERE t.job_id = @job_id AND t.index >= @first ORDER BY t.index LIMIT @page_size)
UNION ALL
(SELECT a.index FROM attempts AS a WHERE a.job_id = @job_id AND a.index >= @first ORDER BY a.index LIMIT @page_size)
ORDER BY 1
LIMIT @page_size;

-- name: WorkerExpire :one
WITH gone AS (
    DELETE FROM attempts
    WHERE ctid = ANY(ARRAY(
        SELECT a.ctid FROM attempts AS a WHERE a.units > 0 AND a.ended_at < now() - @retention::interval LIMIT @batch_size
    ))
    RETURNING attempts.job_id, attempts.index
), discarded AS (
    UPDATE stored_pieces AS s SET discarded = true FROM gone WHERE (s.job_id, s.index) = (gone.job_id, gone.index)
)
SELECT count(*) FROM gone;
