-- A row per track and frame that follows a frame in which the track also has a pose. No step crosses a gap.
-- The centre's step is the mean step of the keypoints seen in both frames, so one that drops out moves nothing.
--   frame, time_s  Where the step ends.
--   duration_s     The real time between the two frames.
--   distance_px    How far the body's centre moved.
SELECT
    clip,
    track,
    later.frame,
    any_value(later.time_s) AS time_s,
    any_value(later.time_s - earlier.time_s) AS duration_s,
    sqrt(avg(later.x - earlier.x) ** 2 + avg(later.y - earlier.y) ** 2) AS distance_px
FROM poses AS later
JOIN (SELECT * REPLACE (frame + 1 AS frame) FROM poses) AS earlier USING (clip, track, keypoint, frame)
GROUP BY clip, track, later.frame
