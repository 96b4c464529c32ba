-- A row per frame for each track and each other track that is there with it, so every pair appears both ways round.
--   other                     The other track.
--   duration_s                How long the frame lasts.
--   distance_px, distance_mm  Between their centres.
--   bearing_deg               The turn from the track's heading to the other's centre. Positive is clockwise.
--   facing                    Whether that is within `analysis.facing_deg`; NULL without a heading.
SELECT
    clip,
    frame,
    one.time_s,
    one.track,
    two.track AS other,
    one.duration_s,
    length_of(two.square_x - one.square_x, two.y - one.y) AS distance_px,
    distance_px / px_per_mm AS distance_mm,
    turn_between(one.heading_deg, direction_of(two.square_x - one.square_x, two.y - one.y)) AS bearing_deg,
    abs(bearing_deg) <= facing_deg AS facing
FROM centres AS one
JOIN centres AS two USING (clip, frame)
JOIN (FROM pair_settings JOIN scales USING (clip)) USING (clip)
WHERE one.track != two.track
