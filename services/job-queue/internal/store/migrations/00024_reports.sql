-- +goose Up

-- The cursor of the last event that report_hours has taken in.
CREATE TABLE report_cursor (
    one    boolean PRIMARY KEY DEFAULT true CHECK (one),
    cursor bigint NOT NULL
);
INSERT INTO report_cursor (cursor) SELECT expired FROM event_log;

-- The jobs that a report cannot tell apart.
CREATE TABLE report_groups (
    id        bytea PRIMARY KEY, -- a hash of the next three
    queue     text NOT NULL,
    owner     text NOT NULL,
    labels    jsonb NOT NULL,
    last_hour timestamptz NOT NULL
);
CREATE INDEX report_groups_by_age ON report_groups (last_hour);

-- What a group's attempts that have ended held within one hour.
CREATE TABLE report_hours (
    hour         timestamptz NOT NULL,
    group_id     bytea NOT NULL,
    cpu_hours    double precision NOT NULL,
    memory_hours double precision NOT NULL, -- of GiB
    gpu_hours    double precision NOT NULL,
    PRIMARY KEY (hour, group_id)
);
