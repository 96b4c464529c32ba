-- A row per track, frame and zone, and for `elsewhere`, which is whatever lies in no zone.
-- Where zones do not overlap, exactly one row of each track and frame is `inside`.
-- A frame without a pose has rows only if `zone_absences` tells where the animal was.
--   inside      Whether the body's centre is in the zone.
--   duration_s  How long the frame lasts.
--   step_px     The step that ends in this frame; NULL after a gap.
--   hidden      Whether the animal is out of sight.
WITH tested AS NOT MATERIALIZED (
    SELECT clip, frame, time_s, track, zone, in_zone(zones, x, y) AS inside, duration_s, step_px
    FROM centres
    JOIN zones USING (clip)
)
SELECT *, false AS hidden FROM tested
UNION ALL
SELECT clip, frame, any_value(time_s), track, 'elsewhere', NOT bool_or(inside), any_value(duration_s), any_value(step_px), false
FROM tested
GROUP BY clip, frame, track
UNION ALL
SELECT clip, frame, time_s, track, zone, inside, duration_s, NULL, true FROM unseen_frames WHERE inside IS NOT NULL
