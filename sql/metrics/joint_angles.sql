-- A row per frame for each two limbs that meet at a keypoint.
--   joint               Where they meet.
--   one_end, other_end  Their far ends, in alphabetical order.
--   angle_deg           Between them, from 0 (folded) to 180 (straight).
--   signed_angle_deg    The same as the turn from `one_end` to `other_end`. Positive is clockwise.
WITH rays AS NOT MATERIALIZED (
    SELECT clip, unnest([keypoint, parent]) AS joint, unnest([parent, keypoint]) AS far_end
    FROM skeletons
    WHERE parent IS NOT NULL
),
joints AS (
    SELECT clip, joint, one.far_end AS one_end, other.far_end AS other_end
    FROM rays AS one
    JOIN rays AS other USING (clip, joint)
    WHERE one.far_end < other.far_end
),
turns AS (
    SELECT
        *,
        list_position(keypoints, joint) AS j,
        list_position(keypoints, one_end) AS a,
        list_position(keypoints, other_end) AS b
    FROM pose_lists
    JOIN joints USING (clip)
    JOIN (SELECT clip, coalesce(pixel_aspect, 1) AS aspect FROM clips) USING (clip)
)
SELECT clip, frame, time_s, track, joint, one_end, other_end, abs(signed_angle_deg) AS angle_deg, signed_angle_deg
FROM (
    SELECT *, angle_between(x1, y1, x2, y2) AS signed_angle_deg
    FROM (
        SELECT *, (xs[a] - xs[j]) * aspect AS x1, ys[a] - ys[j] AS y1, (xs[b] - xs[j]) * aspect AS x2, ys[b] - ys[j] AS y2
        FROM turns
    )
    WHERE j + a + b IS NOT NULL
)
