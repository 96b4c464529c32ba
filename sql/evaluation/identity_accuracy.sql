-- A row per clip whose labels have identities.
--   switches  How often a subject passes from one track to another.
--   mota      1 less the misses, false poses and switches per label.
--   idf1      The F1 of poses that are on their own subject.
SELECT
    clip,
    count(*) FILTER (switched) AS switches,
    (2 * count(*) FILTER (followed) - count(track) - switches) / count(instance) AS mota,
    2 * count(*) FILTER (identified) / (count(instance) + count(track)) AS idf1
FROM pose_matches
GROUP BY clip
HAVING count(followed) > 0
ORDER BY clip
