-- A row per clip, keypoint and threshold.
--   threshold_px  A point is correct within this distance of its label.
--   labelled      Labelled points.
--   correct       Those that are correct. A missing point is not.
--   accuracy      Their share.
SELECT
    clip,
    keypoint,
    threshold_px,
    count(*) AS labelled,
    count(*) FILTER (error_px <= threshold_px) AS correct,
    correct / labelled AS accuracy
FROM point_errors
JOIN (SELECT DISTINCT clip, unnest(thresholds_px) AS threshold_px FROM evaluation_settings) USING (clip)
GROUP BY clip, keypoint, threshold_px
ORDER BY clip, keypoint, threshold_px
