-- name: ViewPut :execrows
INSERT INTO cluster_view (version, view)
SELECT gen_random_uuid(), @view FROM lease WHERE epoch = @epoch FOR KEY SHARE
ON CONFLICT ((true)) DO UPDATE SET version = excluded.version, view = excluded.view;

-- name: ViewVersion :one
SELECT version FROM cluster_view;

-- name: ViewGet :one
SELECT view FROM cluster_view;

-- name: RecentUsePut :exec
UPDATE recent_use SET accounts = @accounts, stored_at = now() WHERE stored_at NOT BETWEEN now() - @gap::interval AND now();

-- name: RecentUseGet :one
SELECT accounts FROM recent_use;
