-- +goose Up

-- The attempts whose agents have fetched their secrets. Mesos shows the URL, so it must work only once.
CREATE TABLE secret_fetches (
    job_id  bigint NOT NULL,
    index   integer NOT NULL,
    attempt integer NOT NULL,
    PRIMARY KEY (job_id, index, attempt)
);
