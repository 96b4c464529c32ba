-- A row per track, time bin and figure of `time_bins`, `immobility_bins`, `contact_bins` and `zone_bins`: `metric_values` over time.
--   bin, start_s  As in `time_bins`.
--   zone, metric  As in `metric_values`, under the same names.
--   value         The figure. One that is NULL has no row.
FROM (
    SELECT clip, track, bin, start_s, zone, COLUMNS(* EXCLUDE (clip, track, bin, start_s, zone))::DOUBLE
    FROM (
        FROM time_bins
        UNION ALL BY NAME
        FROM immobility_bins
        UNION ALL BY NAME
        FROM contact_bins
        UNION ALL BY NAME
        SELECT * RENAME (inside_s AS time_s, distance_px AS zone_distance_px, distance_mm AS zone_distance_mm) FROM zone_bins
    )
)
UNPIVOT (value FOR metric IN (COLUMNS(* EXCLUDE (clip, track, bin, start_s, zone))))
