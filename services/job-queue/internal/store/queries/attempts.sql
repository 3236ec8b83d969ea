-- name: AttemptInsert :copyfrom
INSERT INTO attempts (
    job_id, index, attempt, nonce, agent_id, hostname, ports, assigned_at, started_at, ended_at,
    outcome, exit_code, reason, stderr_tail, task_end, executor_id, units
) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17);

-- name: AttemptGet :one
SELECT * FROM attempts WHERE job_id = @job_id AND index = @index AND attempt = @attempt;

-- name: AttemptListLatest :many
SELECT attempts.* FROM attempts
WHERE (job_id, index, attempt) IN (
    SELECT latest.job_id, latest.index, latest.attempt
    FROM (SELECT unnest(@index::integer[]) AS index) AS wanted, LATERAL (
        SELECT a.job_id, a.index, a.attempt FROM attempts AS a
        WHERE a.job_id = @job_id AND a.index = wanted.index
        ORDER BY a.attempt DESC
        LIMIT @per_task
    ) AS latest
)
ORDER BY index, attempt
LIMIT @most;

-- name: AttemptListIndexes :many
SELECT index FROM attempts
WHERE job_id = @job_id AND index >= @first AND task_end = @task_end
ORDER BY index
LIMIT @page_size;
