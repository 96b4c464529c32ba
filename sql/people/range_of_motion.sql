-- A row per person, side and movement of `clinical_angles`: how far the joint moved. Withheld angles do not count.
--   side, movement     As in `clinical_angles`.
--   measured_share     The share of the frames with this joint in which its angle is not withheld.
--   withheld           The reasons in the other frames.
--   min_deg, max_deg   The least and the greatest angle. One wrong frame can set either.
--   range_deg          The difference between them.
--   p05_deg, p95_deg   The 5th and 95th percentiles, which a few wrong frames do not move.
--   mean_deg           The mean angle.
SELECT
    clip,
    track,
    side,
    movement,
    count(angle_deg) / count(*) AS measured_share,
    -- With `mode` or `histogram` here, DuckDB would read every clip for a query about one.
    string_agg(DISTINCT withheld, ' or ' ORDER BY withheld) AS withheld,
    min(angle_deg) AS min_deg,
    max(angle_deg) AS max_deg,
    max_deg - min_deg AS range_deg,
    quantile_cont(angle_deg, 0.05) AS p05_deg,
    quantile_cont(angle_deg, 0.95) AS p95_deg,
    avg(angle_deg) AS mean_deg
FROM clinical_angles
GROUP BY clip, track, side, movement
