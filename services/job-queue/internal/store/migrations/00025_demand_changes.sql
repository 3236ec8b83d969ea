-- +goose Up

-- The version rises with each transaction that changes a line, and the row's lock orders those.
CREATE TABLE demand_version (
    one     boolean PRIMARY KEY DEFAULT true CHECK (one),
    version bigint NOT NULL
);
INSERT INTO demand_version (version) VALUES (0);

-- A ring of the lines that the latest versions have changed.
CREATE TABLE demand_changes (
    slot  bigint PRIMARY KEY, -- the version, modulo the ring's size
    lines bigint[] NOT NULL
);
