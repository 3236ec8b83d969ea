-- name: QueueGet :one
SELECT * FROM queues WHERE name = @name;

-- name: QueueList :many
SELECT * FROM queues ORDER BY name;

-- name: QueueListByName :many
SELECT * FROM queues WHERE name = ANY(@names::text[]);

-- name: QueueListWithLimits :many
SELECT * FROM queues WHERE limits <> '';

-- name: QueueListWaiting :many
SELECT name FROM queues WHERE NOT paused AND EXISTS (SELECT FROM demand WHERE demand.queue = queues.name OFFSET 0);

-- name: QueueCount :one
SELECT count(*) FROM queues;

-- name: QueuePut :one
INSERT INTO queues (name, priority, weight, quota, max_pending, role, paused, preemptible, fair_users, limits)
VALUES (@name, @priority, @weight, @quota, @max_pending, @role, @paused, @preemptible, @fair_users, @limits)
ON CONFLICT (name) DO UPDATE
SET priority = excluded.priority, weight = excluded.weight, quota = excluded.quota,
    max_pending = excluded.max_pending, role = excluded.role, paused = excluded.paused,
    preemptible = excluded.preemptible, fair_users = excluded.fair_users, limits = excluded.limits
RETURNING *;

-- name: QueueDelete :exec
DELETE FROM queues WHERE name = @name;

-- name: QueueAddCounts :exec
UPDATE queues
SET pending = queues.pending + change.pending, running = queues.running + change.running
FROM (
    SELECT unnest(@name::text[]) AS name, unnest(@pending::bigint[]) AS pending, unnest(@running::bigint[]) AS running
) AS change
WHERE queues.name = change.name;
