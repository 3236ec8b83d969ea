-- A released replica may run beside this one: its attempts get serials by default, and it
-- can neither retry nor expire a job that has a sweep.

-- +goose Up

-- The writers' turn. A writer locks tables in another order, and would deadlock.
SELECT pg_advisory_xact_lock(1952804452);

-- The order in which attempts were stored, which the times that agents give do not tell.
-- In two steps, so that the rows that there are stay as they are.
CREATE SEQUENCE attempt_serials;
ALTER TABLE attempts ADD serial bigint NOT NULL DEFAULT 0;
ALTER TABLE attempts ALTER serial SET DEFAULT nextval('attempt_serials');

-- Stops and retries that a job's counts have, and its rows from next_index on have not.
CREATE TABLE sweeps (
    job_id     bigint NOT NULL REFERENCES job_specs,
    retry      boolean NOT NULL, -- or else a stop
    serial     bigint NOT NULL DEFAULT nextval('attempt_serials'), -- above those of the attempts before it
    next_end   text NOT NULL DEFAULT '', -- for a retry, the task_end that next_index is within
    next_index integer NOT NULL DEFAULT 0,
    swept_at   timestamptz,
    PRIMARY KEY (job_id, retry)
) WITH (fillfactor = 50);

-- A retry counts on the rows being as the counts say. Callers repeat a call that fails so.
-- +goose StatementBegin
CREATE FUNCTION refuse_if_unswept() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM sweeps WHERE job_id = NEW.id) THEN
        RAISE serialization_failure USING MESSAGE = format('job %s cannot be retried until its sweeps are done', NEW.id);
    END IF;
    RETURN NEW;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER retry_follows_sweeps BEFORE UPDATE OF last_retry ON jobs FOR EACH ROW EXECUTE FUNCTION refuse_if_unswept();
