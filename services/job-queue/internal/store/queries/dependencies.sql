-- name: DependencyInsert :copyfrom
INSERT INTO dependencies (child_id, entry, parent_id, condition, per_task, outputs) VALUES ($1, $2, $3, $4, $5, $6);

-- name: DependencyCountChildren :exec
UPDATE jobs SET children = jobs.children + new.children, children_per_task = jobs.children_per_task + new.per_task,
                workflow = coalesce(nullif(jobs.workflow, 0), new.workflow)
FROM (
    SELECT unnest(@id::bigint[]) AS id, unnest(@children::integer[]) AS children, unnest(@per_task::integer[]) AS per_task, unnest(@workflow::bigint[]) AS workflow
) AS new
WHERE jobs.ctid = (SELECT j.ctid FROM jobs AS j WHERE j.id = new.id);

-- Has some of a parent's dependencies see its conclusion, and returns what they saw before.
-- name: DependencySee :many
WITH stale AS (
    SELECT d.child_id, d.entry, d.seen FROM dependencies AS d WHERE d.parent_id = @parent_id AND d.seen = ANY(@others::smallint[]) LIMIT @most
), seen AS (
    UPDATE dependencies AS d SET seen = @conclusion FROM stale WHERE d.child_id = stale.child_id AND d.entry = stale.entry
    RETURNING d.child_id, d.condition, d.per_task, stale.seen
)
SELECT seen.condition, seen.per_task, seen.seen, sqlc.embed(jobs) FROM seen JOIN jobs ON jobs.id = seen.child_id;

-- name: DependencyListTaskChildren :many
SELECT DISTINCT parent_id, child_id FROM dependencies WHERE per_task AND parent_id = ANY(@parent_id::bigint[]);

-- A child's parents per task, and how far their ended attempts reach.
-- name: DependencyListTaskParents :many
SELECT d.condition, d.seen,
       coalesce((SELECT stop_cause FROM jobs WHERE id = d.parent_id), 0)::smallint AS stop_cause,
       EXISTS (SELECT FROM jobs WHERE id = d.parent_id) AS kept,
       coalesce((SELECT a.index + 1 FROM attempts AS a WHERE a.job_id = d.parent_id ORDER BY a.index DESC LIMIT 1), 0)::integer AS past
FROM dependencies AS d WHERE d.per_task AND d.child_id = @child_id;

-- For each of some tasks that has neither begun nor been made ready, how each parent's task stands. A
-- task's end does not count once a retry's sweep is on its way to it.
-- name: DependencyListParentTasks :many
SELECT task.job_id::bigint AS job_id, task.index::integer AS index, d.condition, d.seen,
       coalesce((SELECT stop_cause FROM jobs WHERE id = d.parent_id), 0)::smallint AS stop_cause,
       EXISTS (SELECT FROM jobs WHERE id = d.parent_id) AS kept,
       coalesce(
           (SELECT t.phase FROM live_tasks AS t WHERE t.job_id = d.parent_id AND t.index = task.index),
           (
               SELECT CASE WHEN a.task_end = 'succeeded' OR a.serial >= coalesce((SELECT s.serial FROM sweeps AS s WHERE s.job_id = a.job_id AND s.retry), 0) THEN a.task_end END
               FROM attempts AS a WHERE a.job_id = d.parent_id AND a.index = task.index ORDER BY a.attempt DESC LIMIT 1
           ),
           ''
       )::text AS phase
FROM (SELECT unnest(@job_id::bigint[]) AS job_id, unnest(@index::integer[]) AS index) AS task, LATERAL (
    SELECT * FROM dependencies AS own WHERE own.per_task AND own.child_id = task.job_id OFFSET 0
) AS d
WHERE (SELECT true FROM live_tasks AS t WHERE t.job_id = task.job_id AND t.index = task.index) IS NULL
  AND (SELECT true FROM attempts AS a WHERE a.job_id = task.job_id AND a.index = task.index LIMIT 1) IS NULL;

-- Finds a dependency per task that a failure can meet, whose child would have tasks to start while its parent
-- runs again, if some jobs were retried. A retry also revives the skipped jobs below them.
-- name: DependencyListUndone :many
WITH RECURSIVE again AS (
    SELECT unnest(@ids::bigint[]) AS id
    UNION
    SELECT below.child_id FROM again, LATERAL (
        SELECT d.child_id FROM dependencies AS d WHERE d.parent_id = again.id AND (SELECT skipped > 0 FROM jobs WHERE id = d.child_id) OFFSET 0
    ) AS below
)
SELECT found.child_id, found.parent_id FROM again, LATERAL (
    SELECT d.child_id, d.parent_id FROM dependencies AS d
    WHERE d.per_task AND d.condition > 1 AND d.parent_id = again.id
      AND (SELECT ready > 0 OR pending > count - begun OR begun > 0 AND id = ANY(@ids::bigint[]) FROM jobs WHERE id = d.child_id)
    UNION ALL
    SELECT d.child_id, d.parent_id FROM dependencies AS d
    WHERE d.per_task AND d.condition > 1 AND d.child_id = again.id AND d.seen = 0 AND d.child_id = ANY(@ids::bigint[])
      AND (SELECT begun > 0 FROM jobs WHERE id = d.child_id)
) AS found
LIMIT 1;

-- name: DependencyGetWithOutputs :one
SELECT d.parent_id, d.per_task, EXISTS (SELECT FROM jobs WHERE id = d.parent_id) AS kept
FROM dependencies AS d WHERE d.child_id = @child_id AND d.entry = @entry AND d.outputs;

-- name: DependencyListByChild :many
SELECT * FROM dependencies WHERE child_id = ANY(@child_id::bigint[]) ORDER BY child_id, entry;

-- Follows one parent that has not ended after another, for as long as the job at hand has nothing else to do.
-- Of several, it takes one that could start and has not, else one that is blocked, else one that runs.
-- name: DependencyListAwaited :many
WITH RECURSIVE awaited AS (
    SELECT @child_id::bigint AS id, 0 AS depth
    UNION ALL
    SELECT next.parent_id, awaited.depth + 1 FROM awaited, LATERAL (
        SELECT d.parent_id FROM dependencies AS d WHERE d.child_id = awaited.id AND d.seen = 0
        ORDER BY d.per_task, (SELECT ARRAY[running > 0, 0 < ANY (unmet)] FROM jobs WHERE id = d.parent_id), d.entry
        LIMIT 1
    ) AS next
    WHERE awaited.depth < @most::integer
      AND (awaited.depth = 0 OR (SELECT running = 0 AND (unmet[1] > 0 OR per_task AND ready = 0 AND pending = count - begun) FROM jobs WHERE id = awaited.id))
)
SELECT id::bigint FROM awaited WHERE depth > 0 ORDER BY depth DESC LIMIT 1;

-- name: DependencyExpire :execrows
DELETE FROM dependencies
WHERE ctid = ANY(ARRAY(
    SELECT old.ctid FROM expired_jobs, LATERAL (
        SELECT d.ctid FROM dependencies AS d WHERE d.child_id = expired_jobs.id LIMIT @batch_size
    ) AS old
    LIMIT @batch_size
));

-- name: UnsettledInsert :exec
INSERT INTO unsettled_jobs SELECT unnest(@job_id::bigint[]) ON CONFLICT DO NOTHING;

-- name: UnsettledAny :one
SELECT EXISTS (SELECT FROM unsettled_jobs);

-- name: UnsettledTake :many
DELETE FROM unsettled_jobs WHERE job_id = ANY(ARRAY(SELECT u.job_id FROM unsettled_jobs AS u LIMIT @most)) RETURNING job_id;

-- name: DependencyListInWorkflow :many
SELECT j.id, ARRAY(SELECT DISTINCT d.parent_id FROM dependencies AS d WHERE d.child_id = j.id ORDER BY 1)::bigint[] AS parents
FROM jobs AS j WHERE j.workflow <> 0 AND j.workflow = @workflow;
