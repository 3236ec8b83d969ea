-- name: EventLogGet :one
SELECT * FROM event_log;

-- name: EventLogAdvance :one
UPDATE event_log SET newest = newest + @count RETURNING newest;

-- name: EventInsert :copyfrom
INSERT INTO events (cursor, happened_at, job_id, queue, type, event) VALUES ($1, $2, $3, $4, $5, $6);

-- name: EventList :many
SELECT * FROM events
WHERE cursor > @after AND (@job_id::bigint = 0 OR job_id = @job_id) AND (@queue::text = '' OR queue = @queue)
  AND (cardinality(@types::smallint[]) = 0 OR type = ANY(@types))
ORDER BY cursor
LIMIT @page_size;
