-- A row per track and other track of a clip: `analysis.contact_distance` for the two.
--   other       The other track.
--   contact_px  In `bodies`, it goes by the mean of their lengths. NULL if its unit cannot be converted.
SELECT
    clip,
    one.track,
    two.track AS other,
    in_pixels(contact_distance, contact_unit, px_per_mm, (one.body_length_px + two.body_length_px) / 2) AS contact_px
FROM track_metrics AS one
JOIN track_metrics AS two USING (clip)
JOIN (FROM pair_settings JOIN scales USING (clip)) USING (clip)
WHERE one.track != two.track
