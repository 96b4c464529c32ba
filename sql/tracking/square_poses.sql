-- The points of `poses` in square pixels, in which lengths and angles are true. For most videos they are the same.
--   x                   The `x` of `poses`, times the clip's `pixel_aspect`.
--   confidence, origin  As in `poses`.
SELECT clip, frame, time_s, track, keypoint, (x * coalesce(pixel_aspect, 1))::FLOAT AS x, y, confidence, origin
FROM poses
JOIN (SELECT clip, pixel_aspect FROM clips) USING (clip)
