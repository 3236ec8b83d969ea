-- name: UploadBegin :one
INSERT INTO uploads (kind, owner_mark) VALUES (@kind, @owner_mark) RETURNING serial;

-- name: UploadSumByOwner :one
SELECT coalesce(sum(size + chunks * sqlc.arg(chunk_overhead)::bigint + sqlc.arg(upload_overhead)::bigint), 0)::bigint
FROM uploads WHERE owner_mark = @owner_mark;

-- name: UploadChunkInsert :copyfrom
INSERT INTO upload_chunks (upload, index, data) VALUES ($1, $2, $3);

-- name: UploadGrow :execrows
UPDATE uploads SET size = @size, chunks = @chunks, used_at = now() WHERE serial = @serial;

-- name: UploadFinish :one
UPDATE uploads SET id = @id::text, has_links = @has_links, outside_ascii = @outside_ascii::boolean, used_at = now() WHERE serial = @serial RETURNING *;

-- name: UploadGetUnread :one
SELECT * FROM uploads WHERE outside_ascii IS NULL AND id IS NOT NULL ORDER BY serial LIMIT 1;

-- name: UploadNoteNames :exec
UPDATE uploads SET outside_ascii = @outside_ascii::boolean WHERE serial = @serial;

-- name: UploadAbandon :many
DELETE FROM uploads WHERE serial = @serial AND id IS NULL RETURNING serial;

-- name: UploadChunkDelete :exec
DELETE FROM upload_chunks WHERE upload = ANY(@uploads::bigint[]);

-- Puts off the uploads' expiry. The order of the row locks keeps two callers from a deadlock.
-- name: UploadUse :many
UPDATE uploads SET used_at = now()
WHERE serial IN (SELECT u.serial FROM uploads AS u WHERE u.id = ANY(@ids::text[]) ORDER BY u.serial FOR NO KEY UPDATE)
RETURNING *;

-- name: UploadListByID :many
SELECT * FROM uploads WHERE id = ANY(@ids::text[]);

-- Kind 1 is an archive.
-- name: UploadGetByToken :one
SELECT * FROM uploads WHERE token = @token AND id IS NOT NULL AND kind = 1;

-- name: UploadChunkGet :one
SELECT data FROM upload_chunks WHERE upload = @upload AND index = @index;

-- name: JobUploadInsert :copyfrom
INSERT INTO job_uploads (job_id, upload_id) VALUES ($1, $2);

-- Taking the id away is quick, so no submission waits while chunks are deleted.
-- name: UploadRetire :execrows
UPDATE uploads SET id = NULL WHERE serial IN (
    SELECT u.serial FROM uploads AS u
    WHERE u.id IS NOT NULL AND u.used_at < now() - @grace::interval
      AND NOT EXISTS (SELECT FROM job_uploads WHERE upload_id = u.id)
      AND NOT EXISTS (SELECT FROM schedule_uploads WHERE upload_id = u.id)
    LIMIT @batch_size
    FOR UPDATE SKIP LOCKED
);

-- name: UploadExpire :many
DELETE FROM uploads WHERE serial = (
    SELECT u.serial FROM uploads AS u WHERE u.id IS NULL AND u.used_at < now() - @grace::interval LIMIT 1 FOR UPDATE SKIP LOCKED
)
RETURNING serial;
