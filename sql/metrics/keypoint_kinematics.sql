-- A row per final keypoint: how it moves, by `with_motion`.
--   x_mm, y_mm                               The position in millimetres.
--   vx_px_s, vy_px_s                         Velocity.
--   speed_px_s, speed_mm_s                   Its size. NULL for a frame between two gaps.
--   acceleration_px_s2, acceleration_mm_s2   The size of the velocity's rate of change, turning included.
SELECT
    clip,
    frame,
    time_s,
    track,
    keypoint,
    x,
    y,
    x * coalesce(pixel_aspect, 1) / px_per_mm AS x_mm,
    y / px_per_mm AS y_mm,
    vx_px_s,
    vy_px_s,
    speed_px_s,
    speed_px_s / px_per_mm AS speed_mm_s,
    acceleration_px_s2,
    acceleration_px_s2 / px_per_mm AS acceleration_mm_s2
FROM with_motion('poses')
JOIN scales USING (clip)
JOIN (SELECT clip, pixel_aspect FROM clips) USING (clip)
