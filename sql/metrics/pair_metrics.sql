-- A row per track and each other track that is ever there with it, so every pair appears both ways round.
--   other                               The other track.
--   together_s                          How long both have a pose.
--   mean_distance_px, mean_distance_mm  Between their centres.
--   facing_s                            How long the track faces the other; NULL without a heading.
--   contact_s                           The length of their `contact_bouts`; NULL if the threshold is unknown.
--   contacts                            How many those are.
WITH together AS (
    SELECT
        clip,
        track,
        other,
        sum(duration_s) AS together_s,
        avg(distance_px) AS mean_distance_px,
        avg(distance_mm) AS mean_distance_mm,
        sum(duration_s * facing::INTEGER) AS facing_s
    FROM pairs
    GROUP BY clip, track, other
),
touched AS (
    SELECT clip, unnest([track, other]) AS track, unnest([other, track]) AS other, touch_s, touches
    FROM (SELECT clip, track, other, sum(duration_s) AS touch_s, count(*) AS touches FROM contact_bouts GROUP BY ALL)
)
SELECT
    together.*,
    CASE WHEN contact_px IS NOT NULL THEN coalesce(touch_s, 0) END AS contact_s,
    CASE WHEN contact_px IS NOT NULL THEN coalesce(touches, 0) END AS contacts
FROM together
JOIN contact_distances USING (clip, track, other)
LEFT JOIN touched USING (clip, track, other)
