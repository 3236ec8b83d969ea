-- name: UsagePut :exec
-- Of the replicas that sample in one tick, the first counts.
INSERT INTO usage_samples (slot, tick, sample) VALUES (@slot, @tick, @sample)
ON CONFLICT (slot) DO UPDATE SET tick = excluded.tick, sample = excluded.sample
WHERE usage_samples.tick <> excluded.tick;

-- name: UsageList :many
SELECT sample FROM usage_samples
WHERE tick IN (SELECT max(recent.tick) FROM usage_samples recent WHERE recent.tick > @after GROUP BY recent.tick / @stride::bigint)
ORDER BY tick;
