-- A row per track and time bin of `analysis.bin_s` in which it has a pose: the immobility of `track_metrics`, to which bins add up.
-- It takes much longer to compute than `time_bins`, so it is a view of its own.
--   bin, start_s    As in `time_bins`.
--   immobile_s      The part of its `immobility_bouts` that lies in the bin; NULL if their threshold is unknown.
--   immobile_bouts  How many of them start there.
WITH still_steps AS (
    SELECT clip, track, start_frame, unnest(range(start_frame + 1, end_frame + 1)) AS frame FROM immobility_bouts
)
SELECT
    clip,
    track,
    bin,
    any_value(bin_start_s) AS start_s,
    CASE WHEN immobile_px_s IS NOT NULL THEN round(coalesce(sum(step_s) FILTER (start_frame IS NOT NULL), 0), 9) END AS immobile_s,
    CASE WHEN immobile_px_s IS NOT NULL THEN count(*) FILTER (frame = start_frame + 1) END AS immobile_bouts
FROM with_bins('centres', true)
JOIN body_lengths USING (clip, track)
LEFT JOIN still_steps USING (clip, track, frame)
GROUP BY clip, track, bin, immobile_px_s
