-- Overlap 3 is replace and 4 allow. Outcome 1 is fired and 2 waiting. `IS TRUE` keeps a search among a run's
-- jobs to their ids, and off the index of all jobs that have not ended.

-- name: ScheduleGet :one
SELECT * FROM schedules WHERE name = @name;

-- name: ScheduleList :many
SELECT * FROM schedules WHERE name > @after ORDER BY name LIMIT @page_size;

-- name: ScheduleCount :one
SELECT count(*) FROM schedules;

-- name: SchedulePut :one
INSERT INTO schedules (name, owner, groups, settings, overlap, paused, weight, next_at)
VALUES (@name, @owner, coalesce(sqlc.arg(groups)::text[], '{}'), @settings, @overlap, @paused, @weight, @next_at)
ON CONFLICT (name) DO UPDATE SET owner = excluded.owner, groups = excluded.groups, settings = excluded.settings, overlap = excluded.overlap, weight = excluded.weight
RETURNING *;

-- name: ScheduleDelete :exec
DELETE FROM schedules WHERE id = @id;

-- name: ScheduleUpdate :exec
UPDATE schedules
SET paused = new.paused, next_at = new.next_at, through = new.through, runs = new.runs, held = new.held, asked = new.asked,
    first_job = new.first_job, last_job = new.last_job, by_hand = new.by_hand, lapse = new.lapse, lapsed_at = new.lapsed_at, told_at = new.told_at
FROM (
    SELECT unnest(@id::bigint[]) AS id, unnest(@paused::boolean[]) AS paused, unnest(@next_at::timestamptz[]) AS next_at,
           unnest(@through::timestamptz[]) AS through, unnest(@runs::bigint[]) AS runs, unnest(@held::bigint[]) AS held, unnest(@asked::integer[]) AS asked,
           unnest(@first_job::bigint[]) AS first_job, unnest(@last_job::bigint[]) AS last_job, unnest(@by_hand::boolean[]) AS by_hand,
           unnest(@lapse::smallint[]) AS lapse, unnest(@lapsed_at::timestamptz[]) AS lapsed_at, unnest(@told_at::timestamptz[]) AS told_at
) AS new
WHERE schedules.ctid = (SELECT s.ctid FROM schedules AS s WHERE s.id = new.id);

-- name: ScheduleLook :one
SELECT clock_timestamp()::timestamptz AS now, (SELECT min(next_at) FROM schedules WHERE NOT paused)::timestamptz AS next_at,
       EXISTS (SELECT FROM schedules WHERE held + asked > 0) AS any_waits,
       EXISTS (SELECT FROM schedules AS s WHERE held + asked > 0 AND (overlap = 4 OR NOT EXISTS (SELECT FROM jobs AS j WHERE j.id BETWEEN s.first_job AND s.last_job AND (j.ended_at IS NULL) IS TRUE OFFSET 0))) AS any_may_start;

-- name: ScheduleListDue :many
SELECT sqlc.embed(s), EXISTS (SELECT FROM jobs AS j WHERE j.id BETWEEN s.first_job AND s.last_job AND (j.ended_at IS NULL) IS TRUE OFFSET 0) AS busy
FROM schedules AS s
WHERE s.id = ANY(ARRAY(
    (SELECT d.id FROM schedules AS d WHERE NOT d.paused AND d.next_at <= @now ORDER BY d.next_at LIMIT @most)
    UNION
    (SELECT s.id FROM schedules AS s WHERE s.held + s.asked > 0 AND (s.overlap = 4 OR NOT EXISTS (SELECT FROM jobs AS j WHERE j.id BETWEEN s.first_job AND s.last_job AND (j.ended_at IS NULL) IS TRUE OFFSET 0)) LIMIT @most)
))
ORDER BY s.next_at;

-- The last runs that a time waits to replace, and that have not been killed.
-- name: ScheduleListReplaced :many
SELECT s.first_job, s.last_job FROM schedules AS s
WHERE s.held + s.asked > 0 AND s.held > 0 AND s.overlap = 3 AND NOT s.by_hand
  AND EXISTS (SELECT FROM jobs AS j WHERE j.id BETWEEN s.first_job AND s.last_job AND (j.ended_at IS NULL AND j.stop_cause = 0) IS TRUE OFFSET 0)
LIMIT @most;

-- Job state 4 is failed. The runs before the last count too, since the next may fire the moment that one fails.
-- name: ScheduleListTroubled :many
SELECT name, failing::boolean, lapse::smallint FROM (
    SELECT s.name, CASE WHEN s.lapsed_at > now() - @recent::interval THEN s.lapse ELSE 0 END AS lapse,
           EXISTS (
               SELECT FROM (SELECT r.first_job, r.last_job FROM schedule_runs AS r WHERE r.schedule_id = s.id AND r.outcome = 1 ORDER BY r.first_job DESC LIMIT 10) AS run
               WHERE EXISTS (
                   SELECT FROM jobs AS j WHERE j.id BETWEEN run.first_job AND run.last_job
                     AND (j.state = 4 AND (run.first_job = s.first_job OR j.ended_at > now() - @recent::interval)) IS TRUE OFFSET 0
               )
           ) AS failing
    FROM schedules AS s WHERE NOT s.paused ORDER BY s.name
) AS each
WHERE failing OR lapse <> 0
LIMIT @most;

-- name: ScheduleJobsPut :exec
INSERT INTO schedule_jobs (schedule_id, jobs) VALUES (@schedule_id, @jobs) ON CONFLICT (schedule_id) DO UPDATE SET jobs = excluded.jobs;

-- name: ScheduleJobsList :many
SELECT j.schedule_id, j.jobs, s.key_id, s.stored_values
FROM schedule_jobs AS j LEFT JOIN schedule_secrets AS s ON s.schedule_id = j.schedule_id AND s.schedule_id = ANY(@ids::bigint[])
WHERE j.schedule_id = ANY(@ids::bigint[]);

-- name: ScheduleJobsForget :exec
WITH secrets AS (DELETE FROM schedule_secrets AS s WHERE s.schedule_id = @id)
DELETE FROM schedule_uploads AS u WHERE u.schedule_id = @id;

-- name: ScheduleUploadInsert :exec
INSERT INTO schedule_uploads (schedule_id, upload_id) SELECT @schedule_id, unnest(@upload_ids::text[]) ON CONFLICT DO NOTHING;

-- name: ScheduleSecretPut :exec
INSERT INTO schedule_secrets (schedule_id, key_id, stored_values) VALUES (@schedule_id, @key_id, @stored_values)
ON CONFLICT (schedule_id) DO UPDATE SET key_id = excluded.key_id, stored_values = excluded.stored_values;

-- name: ScheduleSecretListByKey :many
SELECT * FROM schedule_secrets WHERE key_id = ANY(@key_ids::text[]) LIMIT @most;

-- name: ScheduleRunPut :exec
INSERT INTO schedule_runs (schedule_id, number, scheduled_at, through, times, outcome, reason, recorded_at, request_id, first_job, last_job)
SELECT unnest(@schedule_id::bigint[]), unnest(@number::bigint[]), unnest(@scheduled_at::timestamptz[]), unnest(@through::timestamptz[]), unnest(@times::bigint[]),
       unnest(@outcome::smallint[]), unnest(@reason::text[]), @now, unnest(@request_id::text[]), unnest(@first_job::bigint[]), unnest(@last_job::bigint[])
ON CONFLICT (schedule_id, number) DO UPDATE
SET outcome = excluded.outcome, reason = excluded.reason, recorded_at = excluded.recorded_at, first_job = excluded.first_job, last_job = excluded.last_job;

-- name: ScheduleRunSkipWaiting :exec
UPDATE schedule_runs SET outcome = 3, reason = @reason, recorded_at = now() WHERE schedule_id = @schedule_id AND outcome = 2;

-- The held time, or else the first run by hand.
-- name: ScheduleRunGetWaiting :one
SELECT * FROM schedule_runs WHERE schedule_id = @schedule_id AND outcome = 2 AND number >= @held ORDER BY number LIMIT 1;

-- name: ScheduleRunList :many
SELECT * FROM schedule_runs WHERE schedule_id = @schedule_id AND number < @before ORDER BY number DESC LIMIT @page_size;

-- name: ScheduleRunListLast :many
SELECT r.* FROM schedules AS s JOIN schedule_runs AS r ON r.schedule_id = s.id AND r.number = s.runs WHERE s.id = ANY(@ids::bigint[]);

-- name: ScheduleRunListByRequest :many
SELECT * FROM schedule_runs WHERE schedule_id = @schedule_id AND request_id <> '' AND request_id = @request_id ORDER BY number;

-- name: ScheduleRunListTaken :many
SELECT scheduled_at FROM schedule_runs WHERE schedule_id = @schedule_id AND scheduled_at = ANY(@times::timestamptz[]) AND outcome IN (1, 2);

-- Of some runs, each given by its schedule and its first job, those whose jobs have all ended. The last jobs tend to end last.
-- name: ScheduleRunListEnded :many
SELECT s.name, s.owner, s.settings, r.scheduled_at, r.first_job, r.last_job
FROM (SELECT unnest(@name::text[]) AS name, unnest(@first_job::bigint[]) AS first_job) AS wanted
JOIN schedules AS s ON s.name = wanted.name
CROSS JOIN LATERAL (SELECT * FROM schedule_runs WHERE schedule_id = s.id AND first_job = wanted.first_job AND outcome = 1 OFFSET 0) AS r
WHERE (SELECT j.id FROM jobs AS j WHERE j.id BETWEEN r.first_job AND r.last_job AND (j.ended_at IS NULL) IS TRUE ORDER BY j.id DESC LIMIT 1) IS NULL;

-- name: ScheduleRunListStates :many
SELECT run.first_job::bigint, ARRAY(SELECT DISTINCT j.state FROM jobs AS j WHERE j.id BETWEEN run.first_job AND run.last_job)::smallint[] AS states
FROM (SELECT unnest(@first_job::bigint[]) AS first_job, unnest(@last_job::bigint[]) AS last_job) AS run;

-- It looks only at the oldest few of each schedule, which are more than a step adds.
-- name: ScheduleRunExpire :exec
DELETE FROM schedule_runs WHERE ctid = ANY(ARRAY(
    SELECT old.ctid FROM schedules AS s, LATERAL (
        SELECT r.ctid, r.outcome, r.recorded_at FROM schedule_runs AS r WHERE r.schedule_id = s.id AND r.number <= s.runs - sqlc.arg(kept)::bigint ORDER BY r.number LIMIT 16
    ) AS old
    WHERE s.id = ANY(@ids::bigint[]) AND old.outcome <> 2 AND old.recorded_at < now() - @retention::interval
));
