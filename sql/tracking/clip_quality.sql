-- A row per clip: how well it was tracked. The figures are NULL where nothing was found.
--   tracks                        How many tracks it has.
--   coverage                      The mean of their `coverage`.
--   jitter_px                     The mean of their jitter, weighted by time, as are the shares.
--   repaired_share, filled_share  The share of points with that origin.
SELECT
    clip,
    path,
    count(track) AS tracks,
    avg(coverage) AS coverage,
    weighted_avg(jitter_px, tracked_s) AS jitter_px,
    weighted_avg(repaired_share, tracked_s) AS repaired_share,
    weighted_avg(filled_share, tracked_s) AS filled_share
FROM clips
LEFT JOIN track_metrics USING (clip)
GROUP BY clip, path
