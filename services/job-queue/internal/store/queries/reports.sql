-- name: ReportCursorGet :one
SELECT greatest(r.cursor, l.expired)::bigint AS cursor, r.cursor AS stored, l.newest, now()::timestamptz AS now FROM report_cursor AS r, event_log AS l;

-- name: ReportCursorMove :execrows
UPDATE report_cursor SET cursor = @cursor WHERE cursor = @stored;

-- name: ReportListEnds :many
SELECT job_id, event FROM events WHERE cursor > @after AND cursor <= @through AND type = @type;

-- name: ReportListOpen :many
SELECT job_id, sum(held)::float8 AS hours, sum(held * greatest(units, 1))::float8 AS unit_hours
FROM (
    SELECT job_id, units, greatest(extract(epoch FROM now() - greatest(assigned_at, @since::timestamptz)), 0) / 3600 AS held
    FROM live_tasks WHERE phase = 'open' AND (bundle_size = 0 OR started_at IS NOT NULL)
) AS open
GROUP BY job_id;

-- name: ReportListJobs :many
SELECT s.job_id, j.queue, s.owner, s.labels, s.shape FROM job_specs AS s JOIN jobs AS j ON j.id = s.job_id WHERE s.job_id = ANY(@ids::bigint[]) AND j.id = ANY(@ids::bigint[]);

-- name: ReportGroupPut :exec
INSERT INTO report_groups (id, queue, owner, labels, last_hour)
SELECT unnest(@id::bytea[]), unnest(@queue::text[]), unnest(@owner::text[]), unnest(@labels::jsonb[]), date_trunc('hour', now())
ON CONFLICT (id) DO UPDATE SET last_hour = excluded.last_hour WHERE report_groups.last_hour < excluded.last_hour;

-- name: ReportHourAdd :exec
INSERT INTO report_hours AS h (hour, group_id, cpu_hours, memory_hours, gpu_hours)
SELECT unnest(@hour::timestamptz[]), unnest(@group_id::bytea[]), unnest(@cpu_hours::float8[]), unnest(@memory_hours::float8[]), unnest(@gpu_hours::float8[])
ON CONFLICT (hour, group_id) DO UPDATE
SET cpu_hours = h.cpu_hours + excluded.cpu_hours, memory_hours = h.memory_hours + excluded.memory_hours, gpu_hours = h.gpu_hours + excluded.gpu_hours;

-- name: ReportSum :many
SELECT (CASE WHEN @label::text <> '' THEN coalesce(g.labels ->> @label::text, '') WHEN @by_owner::boolean THEN g.owner ELSE g.queue END)::text AS name,
       sum(h.cpu_hours)::float8 AS cpu_hours, sum(h.memory_hours)::float8 AS memory_hours, sum(h.gpu_hours)::float8 AS gpu_hours
FROM report_hours AS h JOIN report_groups AS g ON g.id = h.group_id
WHERE h.hour >= @since
GROUP BY 1
LIMIT @most;

-- name: ReportExpire :execrows
WITH groups AS (
    DELETE FROM report_groups WHERE id = ANY(ARRAY(SELECT g.id FROM report_groups AS g WHERE g.last_hour < now() - @life::interval LIMIT @most))
)
DELETE FROM report_hours WHERE ctid = ANY(ARRAY(SELECT h.ctid FROM report_hours AS h WHERE h.hour < now() - @life::interval LIMIT @most));
