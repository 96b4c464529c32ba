-- A row per clip and score: the precision-recall curve.
--   score      Poses with a lower mean confidence are left out.
--   precision  The share of the remaining poses that detect a label.
--   recall     The share of the labels that they detect.
SELECT
    clip,
    score,
    sum(found) OVER so_far / sum(poses) OVER so_far AS precision,
    sum(found) OVER so_far / labelled AS recall
FROM (SELECT clip, score, count(*) AS poses, count(instance) AS found FROM pose_matches WHERE track IS NOT NULL GROUP BY ALL)
JOIN (SELECT clip, labelled FROM detection_accuracy) USING (clip)
WINDOW so_far AS (PARTITION BY clip ORDER BY score DESC)
ORDER BY clip, score DESC
