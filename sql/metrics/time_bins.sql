-- A row per track and time bin of `analysis.bin_s` in which it has a pose. Bins add up to `track_metrics`.
--   bin                               Counted from 0 at the recording's `start_s`.
--   start_s                           Where the bin starts in the recording.
--   tracked_s                         How long the track has a pose in it. The last bin may be short.
--   distance_px, distance_mm          The length of the steps that end in it.
--   mean_speed_px_s, mean_speed_mm_s  That distance over the time it took.
SELECT
    clip,
    track,
    bin_of(time_s, origin_s, bin_s) AS bin,
    any_value(origin_s) + bin * any_value(bin_s) AS start_s,
    sum(duration_s) AS tracked_s,
    coalesce(sum(step_px), 0) AS distance_px,
    distance_px / any_value(px_per_mm) AS distance_mm,
    distance_px / sum(step_s) AS mean_speed_px_s,
    mean_speed_px_s / any_value(px_per_mm) AS mean_speed_mm_s
FROM centres
JOIN (FROM bin_settings JOIN scales USING (clip)) USING (clip)
GROUP BY clip, track, bin
