-- A released replica may run beside this one: new columns have defaults, and results
-- go when it deletes their attempts.

-- +goose Up

-- The writers' turn. A writer locks tables in another order, and would deadlock.
SELECT pg_advisory_xact_lock(1952804452);

ALTER TABLE live_tasks ADD executor_id text NOT NULL DEFAULT '';
ALTER TABLE attempts ADD executor_id text NOT NULL DEFAULT '';

-- What executors sent with attempts' ends, apart so that no list of tasks reads it.
CREATE TABLE results (
    job_id  bigint NOT NULL,
    index   integer NOT NULL,
    attempt integer NOT NULL,
    data    bytea NOT NULL CONSTRAINT result_is_not_empty CHECK (octet_length(data) > 0),
    PRIMARY KEY (job_id, index, attempt),
    FOREIGN KEY (job_id, index, attempt) REFERENCES attempts ON DELETE CASCADE
);
ALTER TABLE results ALTER data SET STORAGE EXTERNAL; -- compressing would lengthen the turn

-- A crash empties the table and not this sequence, so watchers' cursors stay good.
CREATE SEQUENCE executor_message_ids;

-- The latest messages of each direction.
CREATE UNLOGGED TABLE executor_messages (
    to_executors boolean NOT NULL,
    id           bigint NOT NULL DEFAULT nextval('executor_message_ids'),
    key          text NOT NULL,
    hostname     text NOT NULL,
    data         bytea NOT NULL,
    sent_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (to_executors, id)
);
ALTER TABLE executor_messages ALTER data SET STORAGE EXTERNAL;
