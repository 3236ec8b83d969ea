-- +goose Up

-- lifecycle.Bundle
ALTER TABLE live_tasks ADD bundle_first integer NOT NULL DEFAULT 0, ADD bundle_size integer NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD bundle_first integer NOT NULL DEFAULT 0, ADD bundle_size integer NOT NULL DEFAULT 0;
