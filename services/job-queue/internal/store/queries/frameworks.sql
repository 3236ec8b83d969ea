-- name: FrameworkMarkRemoved :execrows
UPDATE lease SET removed = true, subscribed = false WHERE epoch = @epoch;

-- name: FrameworkRetire :exec
INSERT INTO retired_frameworks (id, retired_at) SELECT framework_id, @now FROM lease;

-- name: FrameworkReplace :exec
UPDATE lease
SET framework_id = 'tender-' || gen_random_uuid(), removed = false, epoch = epoch + 1, holder = '', expires_at = @now;

-- name: FrameworkIsRetired :one
SELECT EXISTS (SELECT FROM retired_frameworks WHERE id = @id);

-- name: FrameworkIDAt :one
SELECT coalesce(
    (SELECT id FROM retired_frameworks WHERE retired_at > @at ORDER BY retired_at LIMIT 1),
    (SELECT framework_id FROM lease)
)::text;
