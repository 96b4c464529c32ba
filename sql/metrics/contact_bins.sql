-- A row per animal and time bin of `analysis.bin_s` in which it has company: the figures of `contact_metrics`, to which bins add up.
--   bin, start_s  As in `time_bins`.
--   contact_s     How long it touches at least one other animal in the bin.
--   contacts      How many of its `contact_bouts` start there.
SELECT
    clip,
    track,
    bin,
    any_value(bin_start_s) AS start_s,
    round(sum(duration_s * touching::INTEGER), 9) AS contact_s,
    sum(begun)::INTEGER AS contacts
FROM with_bins('contact_frames', true)
GROUP BY clip, track, bin
