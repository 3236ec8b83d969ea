-- Writers take turns until they commit. The key is "tender" in ASCII.
-- name: WriterWait :one
SELECT clock_timestamp()::timestamptz FROM pg_advisory_xact_lock(127978992592242);

-- name: WriterNotify :exec
SELECT pg_notify(@channel::text, '');
