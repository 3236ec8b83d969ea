-- name: DeliveryInsert :exec
INSERT INTO deliveries (webhook, notice) SELECT unnest(@webhook::text[]), unnest(@notice::bytea[]);

-- name: DeliveryListDueWebhooks :many
SELECT w.name::text FROM unnest(@webhooks::text[]) AS w (name) WHERE EXISTS (SELECT FROM deliveries WHERE webhook = w.name AND due <= now() OFFSET 0);

-- The delivery is due again after the lease, in case its sender dies.
-- name: DeliveryTake :one
UPDATE deliveries SET tries = tries + 1, due = now() + sqlc.arg(lease)::interval
WHERE id = (SELECT d.id FROM deliveries AS d WHERE d.webhook = @webhook AND d.due <= now() ORDER BY d.due LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING id, notice, tries;

-- name: DeliveryPostpone :exec
UPDATE deliveries SET due = now() + sqlc.arg(wait)::interval, error = @error WHERE id = @id;

-- name: DeliveryDelete :exec
DELETE FROM deliveries WHERE id = @id;

-- name: DeliveryExpire :many
DELETE FROM deliveries WHERE id = ANY(ARRAY(SELECT d.id FROM deliveries AS d WHERE d.stored_at < now() - sqlc.arg(life)::interval LIMIT @most))
RETURNING webhook, notice, error;

-- name: DeliveryListWaiting :many
SELECT DISTINCT ON (webhook) webhook, count(*) OVER (PARTITION BY webhook) AS waiting, stored_at, error FROM deliveries ORDER BY webhook, stored_at;

-- name: DeliveryOldestSeconds :one
SELECT coalesce(extract(epoch FROM now() - min(stored_at)), 0)::float8 FROM deliveries;
