-- Numbers that stand for an enum are those of proto/tender/v1, and bytea columns
-- hold protobuf messages. Both are fixed by the API's promise of compatibility.
--
-- Scheduling searches only demand and live_tasks, which hold no history.

-- +goose Up

-- One row. The epoch is a key so that writers can hold it with FOR KEY SHARE: that
-- blocks a takeover, and lets a renewal pass.
CREATE TABLE lease (
    epoch        bigint PRIMARY KEY,
    holder       text NOT NULL,
    expires_at   timestamptz NOT NULL,
    subscribed   boolean NOT NULL,
    framework_id text NOT NULL,
    removed      boolean NOT NULL DEFAULT false -- by Mesos
);
CREATE UNIQUE INDEX lease_is_one_row ON lease ((true));
INSERT INTO lease VALUES (0, '', now(), false, 'tender-' || gen_random_uuid());

-- Earlier framework ids, under which old attempts' sandboxes lie.
CREATE TABLE retired_frameworks (
    id         text PRIMARY KEY,
    retired_at timestamptz NOT NULL
);

CREATE TABLE queues (
    name        text COLLATE "C" PRIMARY KEY,
    priority    float8 NOT NULL,
    weight      float8 NOT NULL,
    quota       bytea NOT NULL, -- tender.v1.Resources
    max_pending bigint NOT NULL,
    role        text NOT NULL,
    paused      boolean NOT NULL,
    -- Sums over its jobs.
    pending     bigint NOT NULL DEFAULT 0,
    running     bigint NOT NULL DEFAULT 0,
    CONSTRAINT counts_are_not_negative CHECK (pending >= 0 AND running >= 0)
);
INSERT INTO queues VALUES ('default', 0, 1, '', 0, '*', false);

CREATE SEQUENCE job_ids;

-- What the state machine reads and writes of a job: a narrow row.
CREATE TABLE jobs (
    id           bigint PRIMARY KEY,
    queue        text COLLATE "C" NOT NULL, -- not a foreign key: history outlives a queue
    priority     integer NOT NULL,
    line         bigint NOT NULL, -- a hash of queue and shape
    spec_bytes   integer NOT NULL,

    count        integer NOT NULL,
    max_parallel integer NOT NULL,
    max_failures integer NOT NULL,
    retry_limit  integer NOT NULL,
    backoff      interval NOT NULL,
    max_backoff  interval NOT NULL,
    timeout      interval NOT NULL,
    at_most_once boolean NOT NULL,
    unreachable_grace interval NOT NULL, -- negative is for ever

    state        smallint NOT NULL, -- JobState
    stop_cause   smallint NOT NULL DEFAULT 0, -- StopCause
    pending      integer NOT NULL,
    running      integer NOT NULL DEFAULT 0,
    succeeded    integer NOT NULL DEFAULT 0,
    failed       integer NOT NULL DEFAULT 0,
    killed       integer NOT NULL DEFAULT 0,
    begun        integer NOT NULL DEFAULT 0,
    ready        integer NOT NULL DEFAULT 0,
    submitted_at timestamptz NOT NULL,
    started_at   timestamptz,
    ended_at     timestamptz,
    last_retry   text NOT NULL DEFAULT '', -- the request's id

    CONSTRAINT no_task_is_lost CHECK (pending + running + succeeded + failed + killed = count),
    CONSTRAINT counts_are_not_negative CHECK (least(pending, running, succeeded, failed, killed, ready) >= 0),
    CONSTRAINT ready_tasks_are_pending CHECK (ready <= pending),
    CONSTRAINT ended_job_has_an_end_time CHECK ((pending + running = 0) = (ended_at IS NOT NULL))
) WITH (fillfactor = 80);
CREATE INDEX jobs_by_queue ON jobs (queue, id);
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_to_expire ON jobs (ended_at) WHERE ended_at IS NOT NULL;

-- Jobs that are gone but for some of their attempts.
CREATE TABLE expired_jobs (id bigint PRIMARY KEY);

-- What never changes of a job.
CREATE TABLE job_specs (
    job_id          bigint PRIMARY KEY,
    owner           text NOT NULL,
    idempotency_key text NOT NULL, -- 'key:' and the spec's, or 'request:' and the request's id
    labels          jsonb NOT NULL,
    shape           bytea NOT NULL, -- tender.control.v1.Shape
    spec            bytea NOT NULL -- tender.v1.JobSpec, with its defaults
);
CREATE UNIQUE INDEX job_specs_by_key ON job_specs (owner, idempotency_key) WHERE idempotency_key <> '';
CREATE INDEX job_specs_by_label ON job_specs USING gin (labels) WHERE labels <> '{}';

-- How many of a job's tasks could start now: one row for retries, one for the rest.
CREATE TABLE demand (
    job_id   bigint NOT NULL,
    retry    boolean NOT NULL,
    line     bigint NOT NULL,
    priority integer NOT NULL,
    tasks    integer NOT NULL CONSTRAINT demand_is_not_empty CHECK (tasks > 0),
    since    timestamptz NOT NULL,
    PRIMARY KEY (job_id, retry)
) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.01);
CREATE INDEX demand_in_order ON demand (line, priority DESC, job_id);

-- Tasks that have begun and not ended, each with its latest attempt. One row a task
-- is what makes two open attempts of a task unstorable.
CREATE TABLE live_tasks (
    job_id         bigint NOT NULL,
    index          integer NOT NULL,
    phase          text NOT NULL CONSTRAINT phase_is_live CHECK (phase IN ('open', 'backoff', 'ready')),
    failures       integer NOT NULL DEFAULT 0,
    free_retries   integer NOT NULL DEFAULT 0,
    wake_at        timestamptz,

    attempt        integer NOT NULL,
    nonce          bigint NOT NULL,
    agent_id       text NOT NULL,
    hostname       text NOT NULL,
    ports          integer[] NOT NULL,
    assigned_at    timestamptz NOT NULL,
    started_at     timestamptz,
    unreachable_at timestamptz,

    PRIMARY KEY (job_id, index),
    CONSTRAINT backoff_ends CHECK (phase <> 'backoff' OR wake_at IS NOT NULL)
) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.01);
CREATE INDEX live_tasks_to_wake ON live_tasks (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX live_tasks_ready ON live_tasks (job_id, index) WHERE phase = 'ready';

-- Attempts that have ended.
CREATE TABLE attempts (
    job_id      bigint NOT NULL,
    index       integer NOT NULL,
    attempt     integer NOT NULL,
    nonce       bigint NOT NULL,
    agent_id    text NOT NULL,
    hostname    text NOT NULL,
    ports       integer[] NOT NULL,
    assigned_at timestamptz NOT NULL,
    started_at  timestamptz,
    ended_at    timestamptz NOT NULL,
    outcome     smallint NOT NULL CONSTRAINT outcome_is_known CHECK (outcome > 0), -- Outcome
    exit_code   integer NOT NULL,
    reason      text NOT NULL,
    stderr_tail text NOT NULL,
    -- How the task ended, on its last attempt. Empty on the others.
    task_end    text NOT NULL CONSTRAINT task_end_is_final CHECK (task_end IN ('', 'succeeded', 'failed', 'killed')),
    PRIMARY KEY (job_id, index, attempt)
);
CREATE INDEX attempts_to_retry ON attempts (job_id, task_end, index) WHERE task_end IN ('failed', 'killed');

-- One row: the events after `expired` and up to `newest` are kept.
CREATE TABLE event_log (
    expired bigint NOT NULL,
    newest  bigint NOT NULL,
    CONSTRAINT log_runs_forwards CHECK (expired <= newest)
);
CREATE UNIQUE INDEX event_log_is_one_row ON event_log ((true));
INSERT INTO event_log VALUES (0, 0);

CREATE TABLE events (
    cursor      bigint PRIMARY KEY,
    happened_at timestamptz NOT NULL,
    job_id      bigint NOT NULL,
    queue       text COLLATE "C" NOT NULL,
    type        smallint NOT NULL, -- EventType
    event       bytea NOT NULL -- tender.v1.Event, without what the columns hold
);
CREATE INDEX events_by_job ON events (job_id, cursor);
