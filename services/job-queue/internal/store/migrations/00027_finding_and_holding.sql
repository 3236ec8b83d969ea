-- +goose Up

ALTER TABLE jobs
    ADD held boolean NOT NULL DEFAULT false,
    ADD lifted_stop smallint NOT NULL DEFAULT 0, -- StopCause
    -- lifecycle.Job's Idle and IdleSince
    ADD idle interval NOT NULL DEFAULT '0',
    ADD idle_since timestamptz;
UPDATE jobs SET idle_since = now() WHERE ended_at IS NULL AND state = 1 AND started_at IS NOT NULL;
CREATE INDEX jobs_held ON jobs (id) WHERE held;
CREATE INDEX jobs_by_time ON jobs (submitted_at) WHERE submitted_at IS NOT NULL;

-- A spec that has a name begins with it: the byte 10, a length of one or two bytes, and the text.
-- +goose StatementBegin
CREATE FUNCTION name_in_spec(spec bytea) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF get_byte(spec, 1) < 128 THEN
        RETURN convert_from(substr(spec, 3, get_byte(spec, 1)), 'UTF8');
    END IF;
    RETURN convert_from(substr(spec, 4, get_byte(spec, 1) - 128 + 128 * get_byte(spec, 2)), 'UTF8');
EXCEPTION WHEN data_exception THEN -- The spec is damaged.
    RETURN '';
END
$$;
-- +goose StatementEnd
ALTER TABLE job_specs ADD name text COLLATE "C" NOT NULL DEFAULT '';
UPDATE job_specs SET name = name_in_spec(spec) WHERE substr(spec, 1, 1) = '\x0a';
DROP FUNCTION name_in_spec;

-- A search reads this alone, and not the wide rows.
CREATE INDEX job_specs_names ON job_specs (job_id) INCLUDE (name) WHERE name <> '';
