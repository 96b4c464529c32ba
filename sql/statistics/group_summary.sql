-- A row per group and metric: `animal_values` summarised by each column of `metadata.csv`. Choose one with `WHERE factor = …`.
-- Each animal is one observation, however often it was filmed. Without `animal` in the metadata, each recording is one.
--   factor, level  As in `track_groups`.
--   zone, metric   As in `metric_values`.
--   tracks         How many tracks have the figure. One that never entered a zone has no latency.
--   recordings     How many recordings they are from.
--   mean, median   Over the animals.
--   sd, sem        The sample standard deviation, and the standard error of the mean; NULL for one animal.
--   doubted        The paths of the group's recordings that count, although they are out of date or fail a check.
--   left_out       The paths of those that have no figures. `clip_standing` gives the reasons for both.
--   animals        How many observations there are: the n behind `mean` and `sem`.
WITH summed AS (
    SELECT
        factor,
        level,
        zone,
        metric,
        sum(tracks)::BIGINT AS tracks,
        len(list_distinct(flatten(list(clips)))) AS recordings,
        avg(value) AS mean,
        median(value) AS median,
        stddev_samp(value) AS sd,
        sd / sqrt(count(*)) AS sem,
        count(*) AS animals
    FROM animal_values
    GROUP BY factor, level, zone, metric
),
-- A clip without figures has no tracks, so its groups are those of the metadata's rows.
troubled AS (
    SELECT clip, described.track, path AS recording, standing
    FROM clip_standing
    JOIN (
        SELECT clip, track FROM track_metrics
        UNION ALL
        SELECT clip, track FROM metadata_rows ANTI JOIN track_metrics USING (clip)
        QUALIFY track IS NOT NULL OR count(*) OVER (PARTITION BY clip) = 1
    ) AS described USING (clip)
    WHERE standing != 'counted'
),
caveats AS (
    SELECT
        factor,
        level,
        list_sort(list(DISTINCT recording) FILTER (standing = 'doubted')) AS doubted,
        list_sort(list(DISTINCT recording) FILTER (standing = 'left out')) AS left_out
    FROM with_groups('troubled')
    GROUP BY factor, level
),
-- A group of which every recording is left out still has its rows, so that it is missed.
lost AS (
    SELECT factor, level, zone, metric, 0 AS tracks, 0 AS recordings, 0 AS animals
    FROM (SELECT factor, level FROM caveats EXCEPT SELECT factor, level FROM summed)
    JOIN (SELECT DISTINCT factor, zone, metric FROM summed) USING (factor)
)
SELECT figures.* EXCLUDE (animals), coalesce(doubted, []) AS doubted, coalesce(left_out, []) AS left_out, animals
FROM (FROM summed UNION ALL BY NAME FROM lost) AS figures
LEFT JOIN caveats ON caveats.factor = figures.factor AND caveats.level IS NOT DISTINCT FROM figures.level
ORDER BY figures.factor, zone NULLS FIRST, metric, figures.level
