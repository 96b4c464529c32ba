-- Stored for each clip, and computed again when this file or one that it reads changes.
WITH seen AS (
    SELECT
        clip,
        track,
        count(*) AS frame_count,
        round(sum(duration_s), 9) AS tracked_s,
        median(jitter_px) AS jitter_px,
        sum(repaired) / sum(points) AS repaired_share,
        sum(filled) / sum(points) AS filled_share
    FROM centres
    GROUP BY clip, track
),
moved AS (SELECT clip, track, sum(distance_px) AS path_px, sum(duration_s) AS path_s FROM steps GROUP BY ALL),
rested AS (SELECT clip, track, sum(duration_s) AS rest_s, count(*) AS rests FROM immobility_bouts GROUP BY ALL)
SELECT
    clip,
    track,
    frame_count / analysed AS coverage,
    tracked_s,
    coalesce(path_px, 0) AS distance_px,
    distance_px / px_per_mm AS distance_mm,
    path_px / path_s AS mean_speed_px_s,
    mean_speed_px_s / px_per_mm AS mean_speed_mm_s,
    CASE WHEN immobile_px_s IS NOT NULL THEN round(coalesce(rest_s, 0), 9) END AS immobile_s,
    CASE WHEN immobile_px_s IS NOT NULL THEN coalesce(rests, 0) END AS immobile_bouts,
    body_length_px,
    jitter_px,
    repaired_share,
    filled_share
FROM seen
JOIN (SELECT clip, count_if(analysed) AS analysed FROM frames GROUP BY ALL) USING (clip)
JOIN scales USING (clip)
JOIN body_lengths USING (clip, track)
LEFT JOIN moved USING (clip, track)
LEFT JOIN rested USING (clip, track)
ORDER BY clip, track
