-- A row per group and metric: `metric_values` summarised by each column of `metadata.csv`. Choose one with `WHERE factor = …`.
-- Every track is one observation. Where `tracks` exceeds `recordings`, animals shared an arena or a track was broken.
--   factor, level  As in `track_groups`.
--   zone, metric   As in `metric_values`.
--   tracks         How many tracks have the figure. One that never entered a zone has no latency.
--   recordings     How many recordings they are from.
--   mean, median   Over the tracks.
--   sd, sem        The sample standard deviation, and the standard error of the mean; NULL for one track.
SELECT
    factor,
    level,
    zone,
    metric,
    count(*) AS tracks,
    count(DISTINCT clip) AS recordings,
    avg(value) AS mean,
    median(value) AS median,
    stddev_samp(value) AS sd,
    sd / sqrt(count(*)) AS sem
FROM with_groups('metric_values')
GROUP BY factor, level, zone, metric
ORDER BY factor, zone NULLS FIRST, metric, level
