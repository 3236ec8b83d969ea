-- name: JobNewIDs :many
SELECT nextval('job_ids')::bigint FROM generate_series(1, @count::integer);

-- name: JobInsert :copyfrom
INSERT INTO jobs (
    id, queue, priority, line, spec_bytes, count, max_parallel, max_failures, retry_limit,
    backoff, max_backoff, timeout, at_most_once, unreachable_grace, state, pending, submitted_at, pool_kind, pool_size,
    fatal_codes, start_at, workflow, unmet, per_task, unscanned, children, children_per_task, notifies, gang, held
) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30);

-- name: JobSpecInsert :copyfrom
INSERT INTO job_specs (job_id, owner, idempotency_key, labels, shape, spec, name) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: JobListByID :many
SELECT * FROM jobs WHERE id = ANY(@ids::bigint[]);

-- name: JobSpecListByID :many
SELECT job_id, owner, spec FROM job_specs WHERE job_id = ANY(@ids::bigint[]);

-- Users share no keys with each other, but each shares them with anonymous.
-- name: JobSpecListByKey :many
SELECT wanted.owner::text AS asker, found.job_id, found.owner, found.idempotency_key, found.spec
FROM (SELECT unnest(@owner::text[]) AS owner, unnest(@key::text[]) AS key) AS wanted, LATERAL (
    SELECT * FROM job_specs AS s
    WHERE s.idempotency_key = wanted.key AND s.idempotency_key <> '' AND (s.owner = wanted.owner OR 'anonymous' IN (s.owner, wanted.owner))
    ORDER BY s.owner
) AS found;

-- name: JobTitleListByID :many
SELECT job_id, owner, name FROM job_specs WHERE job_id = ANY(@ids::bigint[]);

-- name: JobTitleListFrom :many
SELECT job_id, owner, name, labels FROM job_specs WHERE job_id >= @first AND job_id < @past;

-- live and troubled let Postgres use a partial index. It drops the join unless a filter needs it.
-- name_like lets through all that name_pattern does, and is several times quicker.
-- name: JobList :many
SELECT jobs.* FROM jobs LEFT JOIN job_specs ON job_id = id
WHERE id < @before
  AND (@ids::bigint[] IS NULL OR id = ANY(@ids))
  AND (@queue::text = '' OR queue = @queue)
  AND (@states::smallint[] IS NULL OR state = ANY(@states))
  AND (NOT @live::boolean OR ended_at IS NULL)
  AND (NOT @troubled::boolean OR failed > 0 OR stop_cause <> 0)
  AND (NOT @unfinished::boolean OR ended_at IS NULL OR stop_cause <> 0 AND skipped > 0)
  AND (NOT @held::boolean OR held)
  AND (NOT @pools::boolean OR pool_kind <> 0)
  AND (@workflow::bigint = 0 OR (workflow <> 0 AND workflow = @workflow))
  AND (@since::timestamptz IS NULL OR submitted_at >= @since)
  AND (@until::timestamptz IS NULL OR submitted_at < @until)
  AND (@owner::text = '' OR (owner = @owner AND job_id < @before))
  AND (@name_like::text = '' OR (name <> '' AND lower(name) LIKE @name_like AND name ~ @name_pattern::text AND job_id < @before))
  AND (@label_keys::text[] IS NULL OR (labels <> '{}' AND labels ?& @label_keys AND labels @> ALL(@labels::jsonb[]) AND job_id < @before))
ORDER BY id DESC
LIMIT @page_size;

-- name: JobUpdate :exec
UPDATE jobs
SET state = new.state, stop_cause = new.stop_cause, count = new.count, pending = new.pending, running = new.running,
    succeeded = new.succeeded, failed = new.failed, killed = new.killed, skipped = new.skipped, begun = new.begun, ready = new.ready,
    suspects = new.suspects, started_at = new.started_at, ended_at = new.ended_at
FROM (
    SELECT
        unnest(@id::bigint[]) AS id,
        unnest(@state::smallint[]) AS state,
        unnest(@stop_cause::smallint[]) AS stop_cause,
        unnest(@count::integer[]) AS count,
        unnest(@pending::integer[]) AS pending,
        unnest(@running::integer[]) AS running,
        unnest(@succeeded::integer[]) AS succeeded,
        unnest(@failed::integer[]) AS failed,
        unnest(@killed::integer[]) AS killed,
        unnest(@skipped::integer[]) AS skipped,
        unnest(@begun::integer[]) AS begun,
        unnest(@ready::integer[]) AS ready,
        unnest(@suspects::integer[]) AS suspects,
        unnest(@started_at::timestamptz[]) AS started_at,
        unnest(@ended_at::timestamptz[]) AS ended_at
) AS new
WHERE jobs.ctid = (SELECT j.ctid FROM jobs AS j WHERE j.id = new.id);

-- Each item of unmet is an array's text, since an array of arrays must be square.
-- name: JobUpdateWaits :exec
UPDATE jobs SET start_at = new.start_at, unmet = new.unmet, per_task = new.per_task, unscanned = new.unscanned, gang_state = new.gang_state,
    held = new.held, lifted_stop = new.lifted_stop, idle = new.idle, idle_since = new.idle_since
FROM (
    SELECT unnest(@id::bigint[]) AS id, unnest(@start_at::timestamptz[]) AS start_at, unnest(@unmet::text[])::integer[] AS unmet,
           unnest(@per_task::boolean[]) AS per_task, unnest(@unscanned::integer[]) AS unscanned, unnest(@gang_state::text[])::integer[] AS gang_state,
           unnest(@held::boolean[]) AS held, unnest(@lifted_stop::smallint[]) AS lifted_stop,
           unnest(@idle::interval[]) AS idle, unnest(@idle_since::timestamptz[]) AS idle_since
) AS new
WHERE jobs.ctid = (SELECT j.ctid FROM jobs AS j WHERE j.id = new.id);

-- name: JobListToStart :many
SELECT id FROM jobs WHERE start_at <= @now ORDER BY start_at LIMIT @batch_size;

-- name: JobListByWorkflow :many
SELECT * FROM jobs WHERE workflow <> 0 AND workflow = @workflow ORDER BY id;

-- name: JobNoteRetry :exec
UPDATE jobs SET last_retry = @request_id WHERE id = ANY(@ids::bigint[]);

-- name: JobSetPriority :exec
WITH job AS (UPDATE jobs SET priority = @priority WHERE id = @id)
UPDATE demand SET priority = @priority WHERE job_id = @id;

-- name: JobCountLiveWithLabel :one
SELECT count(*) FROM job_specs
WHERE labels <> '{}' AND labels ? @key::text AND (@any_value::boolean OR labels ->> @key::text = @value::text)
  AND (@owner::text = '' OR owner = @owner)
  AND (SELECT ended_at IS NULL FROM jobs WHERE id = job_specs.job_id);

-- name: JobOwnerGet :one
SELECT s.owner, j.queue FROM job_specs AS s JOIN jobs AS j ON j.id = s.job_id WHERE s.job_id = @id;

-- name: JobListWorkflowQueues :many
SELECT DISTINCT other.queue FROM jobs AS j JOIN jobs AS other ON other.workflow <> 0 AND other.workflow = j.workflow WHERE j.id = @id;

-- name: JobListLines :many
SELECT id, line FROM jobs WHERE id = ANY(@ids::bigint[]);

-- How long some attempts of the latest jobs have taken to succeed.
-- name: JobListRunTimes :many
SELECT j.id, j.line, ARRAY(
    SELECT a.ended_at - coalesce(CASE WHEN a.bundle_size > 0 THEN a.started_at END, a.assigned_at)
    FROM attempts AS a WHERE a.job_id = j.id AND a.task_end = 'succeeded' LIMIT @per_job
)::interval[] AS took
FROM jobs AS j WHERE j.succeeded > 0 ORDER BY j.id DESC LIMIT @most;
