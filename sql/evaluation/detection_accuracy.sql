-- A row per labelled clip: how many subjects are found, in the frames that have labels.
--   labelled   Labelled poses.
--   predicted  Poses in those frames.
--   detected   Labels that a pose overlaps by more than `evaluation.overlap`.
--   precision  The share of the poses that detect a label; NULL if there is no pose.
--   recall     The share of the labels that are detected.
--   f1         The harmonic mean of the two.
SELECT
    clip,
    count(instance) AS labelled,
    count(track) AS predicted,
    count(track) FILTER (instance IS NOT NULL) AS detected,
    detected / nullif(predicted, 0) AS precision,
    detected / labelled AS recall,
    2 * detected / (labelled + predicted) AS f1
FROM pose_matches
GROUP BY clip
ORDER BY clip
