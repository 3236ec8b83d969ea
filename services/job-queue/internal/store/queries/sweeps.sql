-- name: LiveTaskKillWaiting :exec
WITH killed AS (
    DELETE FROM live_tasks WHERE live_tasks.job_id = ANY(@job_id::bigint[]) AND phase <> 'open'
    RETURNING live_tasks.job_id, live_tasks.index, live_tasks.attempt
)
UPDATE attempts SET task_end = 'killed'
FROM killed
WHERE attempts.job_id = killed.job_id AND attempts.index = killed.index AND attempts.attempt = killed.attempt;

-- name: LiveTaskWakeOpen :exec
UPDATE live_tasks SET wake_at = @now WHERE job_id = ANY(@job_id::bigint[]) AND phase = 'open';

-- name: LiveTaskRevive :exec
WITH revived AS (
    UPDATE attempts SET task_end = ''
    WHERE attempts.job_id = ANY(@job_id::bigint[]) AND task_end IN ('failed', 'killed')
    RETURNING *
)
INSERT INTO live_tasks (job_id, index, phase, attempt, nonce, agent_id, hostname, ports, assigned_at)
SELECT revived.job_id, index, 'ready', attempt, nonce, agent_id, hostname, ports, assigned_at FROM revived;
