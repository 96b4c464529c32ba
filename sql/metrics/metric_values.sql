-- A row per track and figure of `track_metrics`, `contact_metrics` and `zone_metrics`: the long form that plots and statistics take.
--   zone    The zone, for a figure of `zone_metrics`; otherwise NULL.
--   metric  The column that it comes from, such as `distance_mm` or `time_share`. A zone's distances start with `zone_`.
--   value   The figure. One that is NULL has no row.
SELECT clip, track, NULL::VARCHAR AS zone, metric, value
FROM (
    SELECT clip, track, COLUMNS(* EXCLUDE (clip, track))::DOUBLE
    FROM (FROM track_metrics UNION ALL BY NAME FROM contact_metrics)
)
UNPIVOT (value FOR metric IN (COLUMNS(* EXCLUDE (clip, track))))
UNION ALL
SELECT clip, track, zone, replace(metric, 'distance', 'zone_distance'), value
FROM (SELECT clip, track, zone, COLUMNS(* EXCLUDE (clip, track, zone))::DOUBLE FROM zone_metrics)
UNPIVOT (value FOR metric IN (COLUMNS(* EXCLUDE (clip, track, zone))))
