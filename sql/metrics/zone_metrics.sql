-- Stored for each clip, and computed again when the zones, this file or one that it reads change.
WITH spent AS (
    SELECT
        clip,
        track,
        zone,
        coalesce(sum(duration_s) FILTER (inside), 0) AS inside_s,
        sum(duration_s) AS placed_s,
        coalesce(sum(duration_s) FILTER (inside AND hidden), 0) AS hidden_s,
        coalesce(sum(step_px) FILTER (inside), 0) AS distance_px
    FROM zone_frames
    GROUP BY clip, track, zone
),
lost AS (SELECT clip, track, zone, sum(duration_s) AS lost_s FROM unseen_frames WHERE nearby AND inside IS NULL GROUP BY ALL),
entered AS (SELECT clip, track, zone, count(*) AS entries, min(start_s) AS first_s FROM zone_visits GROUP BY ALL)
SELECT
    clip,
    track,
    zone,
    round(inside_s, 9) AS time_s,
    inside_s / placed_s AS time_share,
    coalesce(entries, 0) AS entries,
    round(filmed_s(coalesce(start_s, 0), first_s, paused), 9) AS latency_s,
    distance_px,
    distance_px / px_per_mm AS distance_mm,
    round(hidden_s, 9) AS hidden_s,
    round(coalesce(lost_s, 0), 9) AS unplaced_s
FROM spent
JOIN scales USING (clip)
JOIN (SELECT clip, start_s FROM recording_settings) USING (clip)
LEFT JOIN (SELECT clip, list([start_s, end_s]) AS paused FROM pauses GROUP BY clip) USING (clip)
LEFT JOIN entered USING (clip, track, zone)
LEFT JOIN lost USING (clip, track, zone)
ORDER BY clip, track, zone
