-- name: SecretInsert :copyfrom
INSERT INTO job_secrets (job_id, secret_values) VALUES ($1, $2);

-- name: SecretListByJob :many
SELECT * FROM job_secrets WHERE job_id = ANY(@ids::bigint[]);
