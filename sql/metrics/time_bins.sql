-- A row per track and time bin of `analysis.bin_s` in which it has a pose: the figures of `track_metrics`, to which bins add up.
-- Immobility is in `immobility_bins`, and `bin_values` has every metric.
--   bin                               Counted from 0 at the recording's `start_s`.
--   start_s                           Where the bin starts in the recording.
--   tracked_s                         How long the track has a pose in it. The last bin may be short.
--   distance_px, distance_mm          The length of the steps that end in it.
--   mean_speed_px_s, mean_speed_mm_s  That distance over the time it took.
--   coverage, body_length_px, jitter_px, repaired_share, filled_share  As in `track_metrics`, for the bin's frames.
SELECT
    clip,
    track,
    bin,
    any_value(bin_start_s) AS start_s,
    sum(duration_s) AS tracked_s,
    coalesce(sum(step_px), 0) AS distance_px,
    distance_px / any_value(px_per_mm) AS distance_mm,
    distance_px / sum(step_s) AS mean_speed_px_s,
    mean_speed_px_s / any_value(px_per_mm) AS mean_speed_mm_s,
    count(*) / any_value(analysed) AS coverage,
    median(length_px)::DOUBLE AS body_length_px,
    median(centres.jitter_px)::DOUBLE AS jitter_px,
    sum(repaired) / sum(points) AS repaired_share,
    sum(filled) / sum(points) AS filled_share
FROM with_bins('centres', true) AS centres
JOIN scales USING (clip)
JOIN analysed_bins(true) USING (clip, bin)
GROUP BY clip, track, bin
