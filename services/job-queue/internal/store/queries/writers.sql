-- Writers take turns until they commit. The key is "tend" in ASCII.
-- name: WriterWait :one
SELECT clock_timestamp()::timestamptz FROM pg_advisory_xact_lock(1952804452);

-- Ends the session that has the turn, if it has been waiting for its replica. No
-- timeout of Postgres's own covers a wait in the middle of a statement.
-- name: WriterEvict :exec
SELECT pg_terminate_backend(locks.pid)
FROM pg_catalog.pg_locks AS locks JOIN pg_catalog.pg_stat_activity AS activity ON activity.pid = locks.pid
WHERE locks.locktype = 'advisory' AND locks.objid = 1952804452 AND locks.granted
  AND activity.datname = current_database() AND activity.wait_event_type = 'Client'
  AND activity.state_change < clock_timestamp() - @stalled_for::interval;

-- name: WriterNotify :exec
SELECT pg_notify(@channel::text, '');
