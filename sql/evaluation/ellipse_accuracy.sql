-- A row per clip in which a labelled ellipse is detected.
--   detected      How many are.
--   mean_error    The mean error in units of `evaluation.ellipse_spreads`.
--   failure_rate  The share whose error is above `evaluation.ellipse_failure`.
SELECT
    clip,
    count(*) AS detected,
    avg(ellipse_error) AS mean_error,
    avg((ellipse_error > ellipse_failure)::INTEGER) AS failure_rate
FROM pose_matches
JOIN evaluation_settings USING (clip)
WHERE ellipse_error IS NOT NULL
GROUP BY clip
ORDER BY clip
