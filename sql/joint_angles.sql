-- A row per frame for each two limbs that meet at a keypoint.
--   joint               Where they meet.
--   one_end, other_end  Their far ends, in alphabetical order.
--   angle_deg           Between them, from 0 (folded) to 180 (straight).
--   signed_angle_deg    The same as the turn from `one_end` to `other_end`. Positive is clockwise.
WITH rays AS NOT MATERIALIZED (
    SELECT clip, frame, time_s, track, parent AS joint, child AS far_end, direction_deg FROM limb_lengths
    UNION ALL
    SELECT clip, frame, time_s, track, child, parent, direction_deg + 180 FROM limb_lengths
)
SELECT
    clip,
    frame,
    one.time_s,
    track,
    joint,
    one.far_end AS one_end,
    other.far_end AS other_end,
    abs(turn_between(one.direction_deg, other.direction_deg)) AS angle_deg,
    turn_between(one.direction_deg, other.direction_deg) AS signed_angle_deg
FROM rays AS one
JOIN rays AS other USING (clip, frame, track, joint)
WHERE one.far_end < other.far_end
