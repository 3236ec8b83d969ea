-- +goose Up

-- Both locks, in their order. A writer locks tables in another order, and would deadlock.
SELECT pg_advisory_xact_lock(1952804453), pg_advisory_xact_lock(1952804452);

-- It costs nothing while users are not told apart.
CREATE INDEX job_specs_by_owner ON job_specs (owner, job_id) WHERE owner <> 'anonymous';
