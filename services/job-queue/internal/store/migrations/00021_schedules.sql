-- +goose Up

-- They change only under the submit lock.
CREATE TABLE schedules (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name      text COLLATE "C" NOT NULL UNIQUE,
    owner     text NOT NULL,
    groups    text[] NOT NULL, -- the owner's, when it was set
    settings  bytea NOT NULL, -- a Schedule with its times and rules alone
    overlap   smallint NOT NULL, -- as in the settings
    paused    boolean NOT NULL,
    weight    integer NOT NULL, -- what its jobs cost to submit, about in bytes
    next_at   timestamptz NOT NULL, -- the first time that has no record
    through   timestamptz, -- the last that has one
    runs      bigint NOT NULL DEFAULT 0, -- the number of the last record
    held      bigint NOT NULL DEFAULT 0, -- that of the time that waits, if any
    asked     integer NOT NULL DEFAULT 0, -- how many runs by hand wait
    first_job bigint NOT NULL DEFAULT 0, -- of the last run that fired
    last_job  bigint NOT NULL DEFAULT 0,
    by_hand   boolean NOT NULL DEFAULT false, -- whether that was a run by hand
    lapse     smallint NOT NULL DEFAULT 0, -- the RunOutcome of the last time that came and did not fire
    lapsed_at timestamptz,
    CONSTRAINT no_time_comes_twice CHECK (next_at > through)
);
CREATE INDEX schedules_by_time ON schedules (next_at) WHERE NOT paused;
CREATE INDEX schedules_waiting ON schedules (id) WHERE held + asked > 0;

CREATE TABLE schedule_jobs (
    schedule_id bigint PRIMARY KEY REFERENCES schedules ON DELETE CASCADE,
    jobs        bytea NOT NULL -- a Schedule with its jobs alone, and without their secrets' values
);

-- As job_secrets, with the values of all its jobs in a row.
CREATE TABLE schedule_secrets (
    schedule_id   bigint PRIMARY KEY REFERENCES schedules ON DELETE CASCADE,
    key_id        text COLLATE "C" NOT NULL,
    stored_values bytea[] NOT NULL
);
CREATE INDEX schedule_secrets_by_key ON schedule_secrets (key_id);

CREATE TABLE schedule_uploads (
    schedule_id bigint NOT NULL REFERENCES schedules ON DELETE CASCADE,
    upload_id   text NOT NULL REFERENCES uploads (id),
    PRIMARY KEY (schedule_id, upload_id)
);
CREATE INDEX schedule_uploads_by_upload ON schedule_uploads (upload_id);

CREATE TABLE schedule_runs (
    schedule_id  bigint NOT NULL REFERENCES schedules ON DELETE CASCADE,
    number       bigint NOT NULL,
    scheduled_at timestamptz NOT NULL,
    through      timestamptz NOT NULL,
    times        bigint NOT NULL,
    outcome      smallint NOT NULL, -- RunOutcome
    reason       text NOT NULL,
    recorded_at  timestamptz NOT NULL,
    request_id   text NOT NULL, -- of a run by hand, and of no other
    first_job    bigint NOT NULL,
    last_job     bigint NOT NULL,
    PRIMARY KEY (schedule_id, number)
);
CREATE INDEX schedule_runs_by_time ON schedule_runs (schedule_id, scheduled_at);
CREATE INDEX schedule_runs_by_hand ON schedule_runs (schedule_id, request_id) WHERE request_id <> '';
CREATE INDEX schedule_runs_waiting ON schedule_runs (schedule_id, number) WHERE outcome = 2;
CREATE INDEX schedule_runs_fired ON schedule_runs (schedule_id, first_job) WHERE outcome = 1;
