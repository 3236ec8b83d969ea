-- One statement, so that no reader sees a gap that event_log does not declare.
-- name: EventExpire :execrows
WITH oldest AS (
    SELECT cursor, happened_at FROM events
    WHERE cursor > (SELECT expired FROM event_log)
    ORDER BY cursor
    LIMIT @batch_size
), log AS (
    UPDATE event_log SET expired = last.cursor
    FROM (SELECT max(cursor) AS cursor FROM oldest WHERE happened_at < now() - @retention::interval) AS last
    WHERE last.cursor > expired
    RETURNING expired
)
DELETE FROM events
WHERE events.cursor > (SELECT expired FROM event_log) AND events.cursor <= (SELECT expired FROM log);

-- A job stays until its sweeps are done, or its live tasks would be left behind. It stays for as long
-- as any child, or any job of its workflow, has not ended or could be retried.
-- name: JobListToExpire :many
SELECT id FROM jobs
WHERE jobs.ended_at < now() - @retention::interval AND jobs.id NOT IN (SELECT job_id FROM sweeps)
  AND (jobs.workflow = 0 OR now() - @retention::interval > (
      SELECT other.ended_at FROM jobs AS other WHERE other.workflow <> 0 AND other.workflow = jobs.workflow ORDER BY other.ended_at DESC NULLS FIRST LIMIT 1
  ))
  AND (jobs.children = 0 OR NOT EXISTS (
      SELECT FROM dependencies AS d JOIN jobs AS child ON child.id = d.child_id
      WHERE d.parent_id = jobs.id AND (child.ended_at IS NULL OR child.ended_at >= now() - @retention::interval OR d.seen = 0)
  ))
ORDER BY jobs.ended_at
LIMIT @batch_size;

-- name: JobExpire :exec
WITH gone AS (
    DELETE FROM jobs WHERE id = ANY(@ids::bigint[]) RETURNING id
), specs AS (
    DELETE FROM job_specs WHERE job_id IN (SELECT id FROM gone)
)
INSERT INTO expired_jobs SELECT id FROM gone;

-- name: AttemptExpire :execrows
DELETE FROM attempts
WHERE ctid = ANY(ARRAY(
    SELECT old.ctid FROM expired_jobs, LATERAL (
        SELECT a.ctid FROM attempts AS a WHERE a.job_id = expired_jobs.id LIMIT @batch_size
    ) AS old
    LIMIT @batch_size
));

-- name: ExpiredJobForget :exec
DELETE FROM expired_jobs
WHERE NOT EXISTS (SELECT FROM attempts WHERE attempts.job_id = expired_jobs.id)
  AND NOT EXISTS (SELECT FROM dependencies WHERE dependencies.child_id = expired_jobs.id)
  AND NOT EXISTS (SELECT FROM outputs WHERE outputs.job_id = expired_jobs.id)
  AND NOT EXISTS (SELECT FROM stored_pieces WHERE stored_pieces.job_id = expired_jobs.id)
  AND NOT EXISTS (SELECT FROM log_copies WHERE log_copies.job_id = expired_jobs.id)
  AND NOT EXISTS (SELECT FROM result_pieces WHERE result_pieces.job_id = expired_jobs.id);
