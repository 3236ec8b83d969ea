-- name: ExecutorShapeGet :one
SELECT shape FROM job_specs WHERE job_id = @job_id;

-- name: ExecutorMessageInsert :copyfrom
INSERT INTO executor_messages (to_executors, key, hostname, data) VALUES ($1, $2, $3, $4);

-- name: ExecutorMessageTrim :exec
DELETE FROM executor_messages AS old
WHERE old.to_executors = @to_executors AND old.id <= (
    SELECT m.id FROM executor_messages AS m WHERE m.to_executors = @to_executors ORDER BY m.id DESC LIMIT 1 OFFSET @keep
);

-- name: ExecutorMessageTake :many
WITH taken AS (DELETE FROM executor_messages WHERE to_executors RETURNING *)
SELECT key, hostname, data FROM taken WHERE sent_at > now() - @max_age::interval ORDER BY id;

-- name: ExecutorMessageNewest :one
SELECT coalesce(max(id), 0)::bigint FROM executor_messages WHERE NOT to_executors;

-- name: ExecutorMessageList :many
SELECT id, hostname, data FROM executor_messages
WHERE NOT to_executors AND id > @after AND key = @key
ORDER BY id
LIMIT @page_size;

-- name: ExecutorSaltGet :one
SELECT salt FROM executor_salt;
