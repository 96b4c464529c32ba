-- pair_figures(binned): the rows of `pair_bins`, or if not `binned` those of `pair_metrics`.
CREATE MACRO pair_figures(binned) AS TABLE
WITH together AS (
    SELECT
        clip,
        track,
        other,
        bin,
        any_value(bin_start_s) AS start_s,
        sum(duration_s) AS together_s,
        avg(distance_px) AS mean_distance_px,
        avg(distance_mm) AS mean_distance_mm,
        sum(duration_s * facing::INTEGER) AS facing_s
    FROM with_bins('pairs', binned)
    GROUP BY clip, track, other, bin
),
touches AS (
    SELECT clip, track, other, time_s, duration_s, frame = start_frame AS is_first
    FROM (SELECT clip, track, other, start_frame, unnest(range(start_frame, end_frame + 1)) AS frame FROM contact_bouts)
    JOIN centres USING (clip, track, frame)
),
touched AS (
    SELECT clip, unnest([track, other]) AS track, unnest([other, track]) AS other, bin, touch_s, begun
    FROM (
        SELECT clip, track, other, bin, round(sum(duration_s), 9) AS touch_s, count(*) FILTER (is_first) AS begun
        FROM with_bins('touches', binned)
        GROUP BY ALL
    )
)
SELECT
    together.*,
    CASE WHEN contact_px IS NOT NULL THEN coalesce(touch_s, 0) END AS contact_s,
    CASE WHEN contact_px IS NOT NULL THEN coalesce(begun, 0) END AS contacts
FROM together
JOIN contact_distances USING (clip, track, other)
LEFT JOIN touched USING (clip, track, other, bin)
