-- by_animal('name'): the rows of `animal_values` for that table or CTE, which has the columns of `with_groups('metric_values')`.
-- Use it to average a choice of recordings, or a figure of your own, over each animal's tracks and recordings.
CREATE MACRO by_animal(grouped) AS TABLE
WITH own AS (
    SELECT factor, level, animal, zone, metric, clip, avg(value) AS value, count(*) AS tracks
    FROM (SELECT clip, track, factor, level, zone, metric, value FROM query_table(grouped))
    JOIN track_animals USING (clip, track)
    GROUP BY factor, level, animal, zone, metric, clip
),
-- A touch is the same event for both animals, so those of one group that share a recording are one observation of it.
observed AS (
    FROM own WHERE metric NOT IN ('contact_s', 'contacts')
    UNION ALL
    SELECT factor, level, string_agg(animal, ' + ' ORDER BY animal), zone, metric, clip, avg(value), sum(tracks)
    FROM own
    WHERE metric IN ('contact_s', 'contacts')
    GROUP BY factor, level, zone, metric, clip
)
SELECT factor, level, animal, zone, metric, avg(value) AS value, sum(tracks)::BIGINT AS tracks, list_sort(list(clip)) AS clips
FROM observed
GROUP BY factor, level, animal, zone, metric
