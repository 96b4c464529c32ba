-- A row per track, keypoint and time bin of `analysis.bin_s`: the figures of `keypoint_metrics`, to which bins add up.
--   bin, start_s  As in `time_bins`.
--   coverage, distance_px, distance_mm, mean_speed_px_s, mean_speed_mm_s, mean_confidence, repaired_share, filled_share  As in `keypoint_metrics`, for the bin's frames.
FROM keypoint_figures(true)
