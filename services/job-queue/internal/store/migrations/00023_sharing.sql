-- +goose Up

ALTER TABLE queues
    ADD preemptible boolean NOT NULL DEFAULT false,
    ADD fair_users boolean NOT NULL DEFAULT false,
    ADD limits bytea NOT NULL DEFAULT ''; -- a Queue with its allowed_volumes and max_kill_grace alone

ALTER TABLE jobs
    ADD gang boolean NOT NULL DEFAULT false,
    ADD gang_state integer[] NOT NULL DEFAULT '{}'; -- lifecycle.Gang. Empty is all zero.

ALTER TABLE live_tasks
    ADD kill_for bigint NOT NULL DEFAULT 0, -- the job that it is preempted for
    ADD peak_memory bigint NOT NULL DEFAULT 0,
    ADD cpu_time interval NOT NULL DEFAULT '0';
ALTER TABLE attempts
    ADD peak_memory bigint NOT NULL DEFAULT 0,
    ADD cpu_time interval NOT NULL DEFAULT '0';

-- Move each job that may yet wait to the line that BaseLine gives its owner. The two lowest bits are flags.
WITH moves AS (
    SELECT job_id, (line & ~3) # (('x' || left(encode(sha256(convert_to(queue || ' ' || owner, 'UTF8') || '\x00'::bytea || shape), 'hex'), 16))::bit(64) << 2)::bigint AS flipped
    FROM jobs JOIN job_specs ON job_id = id WHERE state <> 3
), moved AS (
    UPDATE jobs SET line = line # flipped FROM moves WHERE id = moves.job_id
)
UPDATE demand SET line = line # flipped FROM moves WHERE demand.job_id = moves.job_id;

CREATE TABLE recent_use (
    one       boolean PRIMARY KEY DEFAULT true CHECK (one),
    accounts  bytea NOT NULL, -- a RecentUse
    stored_at timestamptz NOT NULL
);
INSERT INTO recent_use (accounts, stored_at) VALUES ('', '2000-01-01Z');
