-- A row per track and frame: how the body's centre moves, by `with_motion`.
--   x_mm, y_mm                               The position in millimetres.
--   vx_px_s, vy_px_s                         Velocity.
--   speed_px_s, speed_mm_s                   Its size. NULL for a frame between two gaps.
--   acceleration_px_s2, acceleration_mm_s2   The size of the velocity's rate of change, turning included.
--   heading_deg                              Where the body points: 0 is right and 90 is down.
--   course_deg                               Where it is going; NULL at rest.
--   turning_deg_s                            The heading's change since the frame before. Positive is clockwise.
WITH bodies AS (SELECT clip, frame, time_s, track, 'centre' AS keypoint, x, y, heading_deg, step_s FROM centres)
SELECT
    clip,
    frame,
    time_s,
    track,
    x,
    y,
    x * coalesce(pixel_aspect, 1) / px_per_mm AS x_mm,
    y / px_per_mm AS y_mm,
    vx_px_s,
    vy_px_s,
    speed_px_s,
    speed_px_s / px_per_mm AS speed_mm_s,
    acceleration_px_s2,
    acceleration_px_s2 / px_per_mm AS acceleration_mm_s2,
    heading_deg,
    direction_of(vx_px_s, vy_px_s) AS course_deg,
    turn_between(lag(heading_deg) OVER (PARTITION BY clip, track ORDER BY frame), heading_deg) / step_s AS turning_deg_s
FROM with_motion('bodies')
JOIN scales USING (clip)
JOIN (SELECT clip, pixel_aspect FROM clips) USING (clip)
