-- +goose Up

-- The names of an attempt's outputs. They count only once it has succeeded.
CREATE TABLE outputs (
    job_id     bigint NOT NULL,
    index      integer NOT NULL,
    attempt    integer NOT NULL,
    path       text COLLATE "C" NOT NULL,
    first_byte bigint NOT NULL, -- among the attempt's pieces
    size       bigint NOT NULL,
    executable boolean NOT NULL,
    directory  boolean NOT NULL,
    PRIMARY KEY (job_id, index, attempt, path)
);

-- An attempt's outputs, end to end in pieces of 1 MiB, and as piece -1 the copy of its logs. A shared
-- executor's logs have its id, and the index -1.
CREATE TABLE stored_pieces (
    job_id    bigint NOT NULL,
    index     integer NOT NULL,
    attempt   integer NOT NULL,
    executor  text NOT NULL,
    piece     integer NOT NULL,
    data      bytea,
    object    uuid, -- its name in the bucket, which is stored before the object, so that none is ever forgotten
    discarded boolean NOT NULL DEFAULT false, -- with its attempt, though its job is kept
    PRIMARY KEY (job_id, index, attempt, executor, piece),
    CONSTRAINT a_piece_is_in_one_place CHECK ((data IS NULL) <> (object IS NULL))
);
ALTER TABLE stored_pieces ALTER data SET STORAGE EXTERNAL;
CREATE INDEX stored_pieces_discarded ON stored_pieces (job_id) WHERE discarded;

-- Sandboxes whose logs are yet to be copied, named as in stored_pieces.
CREATE TABLE log_copies (
    job_id      bigint NOT NULL,
    index       integer NOT NULL,
    attempt     integer NOT NULL,
    executor    text NOT NULL,
    task_id     text NOT NULL, -- in Mesos
    agent_id    text NOT NULL,
    assigned_at timestamptz NOT NULL,
    due         timestamptz NOT NULL,
    tries       integer NOT NULL DEFAULT 0,
    PRIMARY KEY (job_id, index, attempt, executor)
) WITH (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0.01);
CREATE INDEX log_copies_by_due ON log_copies (due) WHERE tries >= 0;
