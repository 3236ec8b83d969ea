-- name: SecretInsert :copyfrom
INSERT INTO job_secrets (job_id, key_id, stored_values) VALUES ($1, $2, $3);

-- name: SecretListByJob :many
SELECT * FROM job_secrets WHERE job_id = ANY(@ids::bigint[]);

-- name: SecretListByKey :many
SELECT * FROM job_secrets WHERE key_id = ANY(@key_ids::text[]) LIMIT @most;

-- name: SecretListKeyByJob :many
SELECT job_id, key_id FROM job_secrets WHERE job_id = ANY(@ids::bigint[]);

-- Hops along the index from one key to the next, so it costs the number of keys.
-- name: SecretListKeys :many
WITH RECURSIVE used AS (
    (SELECT s.key_id FROM job_secrets AS s ORDER BY s.key_id LIMIT 1)
    UNION ALL
    SELECT next.key_id FROM used, LATERAL (
        SELECT s.key_id FROM job_secrets AS s WHERE s.key_id > used.key_id ORDER BY s.key_id LIMIT 1
    ) AS next
), scheduled AS (
    (SELECT s.key_id FROM schedule_secrets AS s ORDER BY s.key_id LIMIT 1)
    UNION ALL
    SELECT next.key_id FROM scheduled, LATERAL (
        SELECT s.key_id FROM schedule_secrets AS s WHERE s.key_id > scheduled.key_id ORDER BY s.key_id LIMIT 1
    ) AS next
)
SELECT used.key_id FROM used UNION SELECT scheduled.key_id FROM scheduled;

-- name: SecretUpdate :exec
UPDATE job_secrets SET key_id = @key_id, stored_values = @stored_values WHERE job_id = @job_id;

-- name: SecretFetchInsert :execrows
INSERT INTO secret_fetches (job_id, index, attempt)
SELECT t.job_id, t.index, t.attempt FROM live_tasks AS t
WHERE t.job_id = @job_id AND t.index = @index AND t.attempt = @attempt AND t.nonce = @nonce AND t.phase = 'open'
ON CONFLICT DO NOTHING;

-- name: SecretFetchExpire :execrows
DELETE FROM secret_fetches
WHERE ctid = ANY(ARRAY(
    SELECT f.ctid FROM secret_fetches AS f
    WHERE NOT EXISTS (SELECT FROM live_tasks AS t WHERE (t.job_id, t.index, t.attempt) = (f.job_id, f.index, f.attempt))
    LIMIT @batch_size
));
