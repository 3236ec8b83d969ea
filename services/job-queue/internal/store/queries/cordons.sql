-- name: CordonHostnames :many
SELECT hostname FROM cordons ORDER BY hostname;
