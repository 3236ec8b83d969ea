-- +goose Up

-- The writers' turn. A writer locks tables in another order, and would deadlock.
SELECT pg_advisory_xact_lock(1952804452);

CREATE TABLE uploads (
    serial    bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    id        text UNIQUE, -- the content's hash; NULL while it arrives, and while it is deleted
    token     uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(), -- the secret in the agents' URL
    kind      smallint NOT NULL, -- UploadKind
    size      bigint NOT NULL DEFAULT 0,
    chunks    integer NOT NULL DEFAULT 0,
    has_links boolean NOT NULL DEFAULT false,
    used_at   timestamptz NOT NULL DEFAULT now()
);

-- The pieces of an archive, or one input for each task. Writers hold the upload's row: a
-- foreign key would cost several times more than storing a small input.
CREATE TABLE upload_chunks (
    upload bigint NOT NULL,
    index  integer NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (upload, index)
);
ALTER TABLE upload_chunks ALTER data SET STORAGE EXTERNAL; -- archives are compressed already

-- Makes a job without its uploads unstorable.
CREATE TABLE job_uploads (
    job_id    bigint NOT NULL REFERENCES job_specs ON DELETE CASCADE,
    upload_id text NOT NULL REFERENCES uploads (id),
    PRIMARY KEY (job_id, upload_id)
);
CREATE INDEX job_uploads_by_upload ON job_uploads (upload_id);
