-- name: EventLogGet :one
SELECT * FROM event_log;

-- name: EventLogAdvance :exec
UPDATE event_log SET newest = @newest;

-- name: EventInsert :exec
INSERT INTO events (cursor, happened_at, job_id, queue, type, event)
SELECT unnest(@cursor::bigint[]), @now::timestamptz,
       unnest(@job_id::bigint[]), unnest(@queue::text[]), unnest(@type::smallint[]), unnest(@event::bytea[]);

-- name: EventList :many
SELECT * FROM events
WHERE cursor > @after AND (@job_id::bigint = 0 OR job_id = @job_id) AND (@queue::text = '' OR queue = @queue)
  AND (cardinality(@types::smallint[]) = 0 OR type = ANY(@types))
ORDER BY cursor
LIMIT @page_size;
