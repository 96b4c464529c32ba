-- A row per track, frame and zone, and for `elsewhere`, which is whatever lies in no zone.
-- Where zones do not overlap, exactly one row of each track and frame is `inside`.
--   inside      Whether the body's centre is in the zone.
--   duration_s  How long the frame lasts.
--   step_px     The step that ends in this frame; NULL after a gap.
WITH tested AS NOT MATERIALIZED (
    SELECT clip, frame, time_s, track, zone, in_zone(zones, x, y) AS inside, duration_s, step_px
    FROM centres
    JOIN zones USING (clip)
)
FROM tested
UNION ALL
SELECT clip, frame, any_value(time_s), track, 'elsewhere', NOT bool_or(inside), any_value(duration_s), any_value(step_px)
FROM tested
GROUP BY clip, frame, track
