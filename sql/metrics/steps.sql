-- A row per step of the body's centre, from one frame to the next. No step crosses a gap.
-- A step belongs to the frame, the zone and the time bin in which it ends.
--   duration_s                The real time between the two frames.
--   distance_px, distance_mm  How far the centre moved.
--   speed_px_s, speed_mm_s    That distance over that time.
SELECT
    clip,
    frame,
    time_s,
    track,
    step_s AS duration_s,
    step_px AS distance_px,
    step_px / px_per_mm AS distance_mm,
    step_px / step_s AS speed_px_s,
    speed_px_s / px_per_mm AS speed_mm_s
FROM centres
JOIN scales USING (clip)
WHERE step_px IS NOT NULL
