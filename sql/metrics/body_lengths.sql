-- A row per track: its size, which is the unit of thresholds given in `bodies`.
--   body_length_px, body_length_mm  The median of `centres.length_px`; NULL if it has only one keypoint.
--   immobile_px_s                   `analysis.immobile_speed` for this track; NULL if its unit cannot be converted.
SELECT
    clip,
    track,
    body_length_px,
    body_length_px / px_per_mm AS body_length_mm,
    in_pixels(immobile_speed, immobile_unit, px_per_mm, body_length_px) AS immobile_px_s
FROM (SELECT clip, track, median(length_px)::DOUBLE AS body_length_px FROM centres GROUP BY clip, track)
JOIN scales USING (clip)
JOIN immobility_settings USING (clip)
