-- +goose Up

-- Mixed into the URL of Tender's own executor, whose hash anyone can work out.
CREATE TABLE executor_salt (
    salt text NOT NULL
);
CREATE UNIQUE INDEX executor_salt_is_one_row ON executor_salt ((true));
INSERT INTO executor_salt VALUES (gen_random_uuid());
