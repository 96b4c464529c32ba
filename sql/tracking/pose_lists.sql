-- A row per track and frame, with the pose's keypoints side by side: quicker than joining `poses` to itself.
-- `xs[list_position(keypoints, 'nose')]` is the nose's x, or NULL if it is missing.
--   keypoints  The names of those that it has, in no set order.
--   xs, ys     Their positions, in the same order.
SELECT clip, frame, any_value(time_s) AS time_s, track, list(keypoint) AS keypoints, list(x) AS xs, list(y) AS ys
FROM poses
GROUP BY clip, frame, track
