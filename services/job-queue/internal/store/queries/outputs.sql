-- A page that is sent again has the same files.
-- name: OutputInsert :exec
INSERT INTO outputs (job_id, index, attempt, path, first_byte, size, executable, directory)
SELECT @job_id, @index, @attempt, unnest(@path::text[]), unnest(@first_byte::bigint[]), unnest(@size::bigint[]),
       unnest(@executable::boolean[]), unnest(@directory::boolean[])
ON CONFLICT DO NOTHING;

-- name: OutputList :many
SELECT found.* FROM attempts AS a, LATERAL (
    SELECT * FROM outputs AS o
    WHERE o.job_id = a.job_id AND o.index = a.index AND o.attempt = a.attempt
      AND o.path > CASE WHEN a.index = sqlc.arg(first)::integer THEN sqlc.arg(after)::text ELSE '' END
    ORDER BY o.path
    LIMIT sqlc.arg(page_size)
) AS found
WHERE a.job_id = @job_id AND a.index >= sqlc.arg(first)::integer AND a.index <= sqlc.arg(last)::integer AND a.task_end = 'succeeded'
ORDER BY a.index, found.path
LIMIT sqlc.arg(page_size);

-- name: OutputGet :one
SELECT * FROM outputs AS o
WHERE o.job_id = @job_id AND o.index = @index AND o.path = @path AND NOT o.directory
  AND o.attempt = (SELECT a.attempt FROM attempts AS a WHERE a.job_id = @job_id AND a.index = @index AND a.task_end = 'succeeded');

-- name: OutputAttemptGet :one
SELECT attempt FROM attempts WHERE job_id = @job_id AND index = @index AND task_end = 'succeeded';

-- name: OutputExpire :execrows
DELETE FROM outputs
WHERE ctid = ANY(ARRAY(
    SELECT old.ctid FROM expired_jobs, LATERAL (SELECT o.ctid FROM outputs AS o WHERE o.job_id = expired_jobs.id LIMIT @batch_size) AS old
    LIMIT @batch_size
));

-- A piece stays in the bucket once it has been there, or its object would be forgotten.
-- name: StoredPiecePut :one
INSERT INTO stored_pieces AS p (job_id, index, attempt, executor, piece, data, object)
VALUES (@job_id, @index, @attempt, @executor, @piece, sqlc.narg(data), CASE WHEN sqlc.narg(data)::bytea IS NULL THEN gen_random_uuid() END)
ON CONFLICT (job_id, index, attempt, executor, piece) DO UPDATE
SET object = coalesce(p.object, excluded.object), data = CASE WHEN p.object IS NULL THEN excluded.data END
RETURNING coalesce(object::text, '')::text;

-- name: StoredPieceGet :one
SELECT substr(data, sqlc.arg(first_byte)::integer + 1, sqlc.arg(length)::integer)::bytea AS data, coalesce(object::text, '')::text AS object
FROM stored_pieces WHERE job_id = @job_id AND index = @index AND attempt = @attempt AND executor = @executor AND piece = @piece;

-- name: StoredPieceListUnneeded :many
SELECT p.job_id, p.index, p.attempt, p.executor, p.piece, coalesce(p.object::text, '')::text AS object FROM (
    (SELECT * FROM stored_pieces AS s WHERE s.discarded AND (@objects::boolean OR s.object IS NULL) LIMIT @batch_size)
    UNION ALL
    (
        SELECT old.* FROM expired_jobs, LATERAL (
            SELECT * FROM stored_pieces AS s WHERE s.job_id = expired_jobs.id AND (@objects::boolean OR s.object IS NULL) LIMIT @batch_size
        ) AS old
        LIMIT @batch_size
    )
) AS p;

-- name: StoredPieceDelete :exec
DELETE FROM stored_pieces AS p
USING (
    SELECT unnest(@job_id::bigint[]) AS job_id, unnest(@index::integer[]) AS index, unnest(@attempt::integer[]) AS attempt,
           unnest(@executor::text[]) AS executor, unnest(@piece::integer[]) AS piece
) AS gone
WHERE (p.job_id, p.index, p.attempt, p.executor, p.piece) = (gone.job_id, gone.index, gone.attempt, gone.executor, gone.piece);
