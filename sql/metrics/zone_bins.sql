-- A row per track, zone and time bin of `analysis.bin_s`. Bins add up to `zone_metrics`.
--   bin                       Counted from 0 at the recording's `start_s`.
--   start_s                   Where the bin starts in the recording.
--   inside_s                  How long the body's centre is in the zone.
--   time_share                That as a share of the time in the bin for which the track is seen or known to be hidden.
--   distance_px, distance_mm  The length of the steps that end in the zone and the bin.
SELECT
    clip,
    track,
    zone,
    bin_of(time_s, origin_s, bin_s) AS bin,
    any_value(origin_s) + bin * any_value(bin_s) AS start_s,
    coalesce(sum(duration_s) FILTER (inside), 0) AS inside_s,
    inside_s / sum(duration_s) AS time_share,
    coalesce(sum(step_px) FILTER (inside), 0) AS distance_px,
    distance_px / any_value(px_per_mm) AS distance_mm
FROM zone_frames
JOIN (FROM bin_settings JOIN scales USING (clip)) USING (clip)
GROUP BY clip, track, zone, bin
