-- A row per track, other track and time bin of `analysis.bin_s`: the figures of `pair_metrics`, to which bins add up.
--   bin, start_s  As in `time_bins`.
--   other, together_s, mean_distance_px, mean_distance_mm, facing_s, contact_s  As in `pair_metrics`, for the bin's frames.
--   contacts      How many of their `contact_bouts` start in the bin.
FROM pair_figures(true)
