-- A row per labelled clip: each subject against the one track that is its own for the whole clip.
--   labelled           Labelled points.
--   mean_error_px      The mean distance of those that have an estimate.
--   wrong              The share that are further than `evaluation.wrong_px`, or missing.
--   velocity_error_px  The mean length of the track's step less the label's; NULL without consecutive labelled frames.
SELECT
    clip,
    count(*) AS labelled,
    avg(own_error_px) AS mean_error_px,
    avg(coalesce(own_error_px > wrong_px, true)::INTEGER) AS wrong,
    avg(velocity_error_px) AS velocity_error_px
FROM point_errors
JOIN evaluation_settings USING (clip)
GROUP BY clip
ORDER BY clip
