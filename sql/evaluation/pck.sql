-- A row per clip, keypoint and alpha: the percentage of correct keypoints, as a share from 0 to 1.
--   alpha         A point is correct within this share of the longer side of its label's box.
--   labelled      Labelled points.
--   correct       Those that are correct. A missing point is not.
--   pck           Their share.
--   pck_detected  The same among the subjects that are detected; NULL if none is.
SELECT
    clip,
    keypoint,
    alpha,
    count(*) AS labelled,
    count(*) FILTER (error_px <= alpha * size_px) AS correct,
    correct / labelled AS pck,
    avg(coalesce(error_px <= alpha * size_px, false)::INTEGER) FILTER (detected) AS pck_detected
FROM point_errors
JOIN (SELECT DISTINCT clip, unnest(pck_alphas) AS alpha FROM evaluation_settings) USING (clip)
GROUP BY clip, keypoint, alpha
ORDER BY clip, keypoint, alpha
