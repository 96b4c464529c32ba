-- A row per track and keypoint: how far it moved, and how well it was tracked.
--   coverage                          The share of the analysed frames in which the track has this keypoint.
--   distance_px, distance_mm          The length of its path. Gaps add nothing.
--   mean_speed_px_s, mean_speed_mm_s  That distance over the time it took.
--   mean_confidence                   The mean of `poses.confidence`.
--   repaired_share, filled_share      The share of its points with that origin.
SELECT * EXCLUDE (bin, start_s) FROM keypoint_figures(false)
