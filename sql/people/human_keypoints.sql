-- A row per keypoint that is named like a landmark of the human body, such as `left_hip`, `LHip` or `hip_l`.
--   landmark  `nose`, `ear`, `shoulder`, `elbow`, `wrist`, `hip`, `knee`, `ankle`, `heel` or `toe`.
--   side      `left` or `right`. The nose has a row for each.
WITH spellings(landmark, spelled) AS (
    VALUES
        ('nose', ['nose']), ('ear', ['ear']),
        ('shoulder', ['shoulder', 'sho']), ('elbow', ['elbow', 'elb']), ('wrist', ['wrist', 'wri']),
        ('hip', ['hip']), ('knee', ['knee', 'kne']), ('ankle', ['ankle', 'ank']),
        ('heel', ['heel']), ('toe', ['toe', 'toes', 'toetip', 'bigtoe', 'footindex'])
),
names AS (
    SELECT
        landmark,
        side,
        unnest(if(landmark = 'nose', [word], [side || word, side[1] || word, word || side, word || side[1]])) AS name
    FROM (SELECT landmark, unnest(spelled) AS word FROM spellings), (VALUES ('left'), ('right')) AS sides(side)
)
SELECT clip, arg_min(keypoint, position) AS keypoint, landmark, side
FROM skeletons
JOIN names ON name = regexp_replace(lower(keypoint), '[^a-z0-9]', '', 'g')
WHERE object IS NULL
GROUP BY clip, landmark, side
