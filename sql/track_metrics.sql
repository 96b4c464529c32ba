-- A row per track. It is stored for each clip, and computed again when this file or one that it reads changes.
SELECT clip, track, seen / analysed AS coverage, coalesce(distance_px, 0) AS distance_px, distance_px / duration_s AS mean_speed_px_s
FROM (SELECT clip, track, count(DISTINCT frame) AS seen FROM poses GROUP BY ALL)
JOIN (SELECT clip, count_if(analysed) AS analysed FROM frames GROUP BY ALL) USING (clip)
LEFT JOIN (
    SELECT clip, track, sum(distance_px) AS distance_px, sum(duration_s) AS duration_s FROM steps GROUP BY ALL
) USING (clip, track)
ORDER BY clip, track
