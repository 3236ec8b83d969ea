-- +goose Up

-- A ring: each sample takes the place of the one a day before it. Written without a turn.
CREATE TABLE usage_samples (
    slot   integer PRIMARY KEY,
    tick   bigint NOT NULL, -- intervals since 1970
    sample bytea NOT NULL -- tender.v1.Usage
);
