-- A row per clip in which a labelled face is detected.
--   detected      How many are.
--   mean_error    The mean distance to the labels, over the true distance between the eyes.
--   failure_rate  The share whose error is above `evaluation.inter_ocular_failure`.
SELECT
    clip,
    count(*) AS detected,
    avg(inter_ocular_error) AS mean_error,
    avg((inter_ocular_error > inter_ocular_failure)::INTEGER) AS failure_rate
FROM pose_matches
JOIN evaluation_settings USING (clip)
WHERE inter_ocular_error IS NOT NULL
GROUP BY clip
ORDER BY clip
