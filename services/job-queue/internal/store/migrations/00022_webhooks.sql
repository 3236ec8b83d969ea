-- +goose Up

ALTER TABLE jobs ADD notifies boolean NOT NULL DEFAULT false; -- it has `notify`, or is of a schedule's run
ALTER TABLE schedules ADD told_at timestamptz; -- when a webhook was last told of a lapse

-- A notice that a webhook has yet to take.
CREATE TABLE deliveries (
    id        uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    webhook   text COLLATE "C" NOT NULL,
    notice    bytea NOT NULL,
    stored_at timestamptz NOT NULL DEFAULT now(),
    due       timestamptz NOT NULL DEFAULT now(),
    tries     integer NOT NULL DEFAULT 0,
    error     text NOT NULL DEFAULT '' -- of the last try
) WITH (vacuum_truncate = false);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook, due);
CREATE INDEX deliveries_by_age ON deliveries (stored_at);
