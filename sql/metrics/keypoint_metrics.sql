-- A row per track and keypoint: how far it moved, and how well it was tracked.
--   coverage                          The share of the analysed frames in which the track has this keypoint.
--   distance_px, distance_mm          The length of its path. Gaps add nothing.
--   mean_speed_px_s, mean_speed_mm_s  That distance over the time it took.
--   mean_confidence                   The mean of `poses.confidence`.
--   repaired_share, filled_share      The share of its points with that origin.
WITH moves AS (
    SELECT
        *,
        lag(frame) OVER along = frame - 1 AND resumes IS NULL AS stepped,
        length_of(x - lag(x) OVER along, y - lag(y) OVER along) AS step_px,
        time_s - lag(time_s) OVER along AS step_s
    FROM square_poses
    LEFT JOIN (SELECT clip, frame, true AS resumes FROM pauses) USING (clip, frame)
    WINDOW along AS (PARTITION BY clip, track, keypoint ORDER BY frame)
)
SELECT
    clip,
    track,
    keypoint,
    count(*) / analysed AS coverage,
    coalesce(sum(step_px) FILTER (stepped), 0) AS distance_px,
    distance_px / px_per_mm AS distance_mm,
    distance_px / sum(step_s) FILTER (stepped) AS mean_speed_px_s,
    mean_speed_px_s / px_per_mm AS mean_speed_mm_s,
    avg(confidence) AS mean_confidence,
    avg((origin = 'repaired')::INTEGER) AS repaired_share,
    avg((origin = 'filled')::INTEGER) AS filled_share
FROM moves
JOIN (SELECT clip, count_if(analysed) AS analysed FROM frames GROUP BY clip) USING (clip)
JOIN scales USING (clip)
GROUP BY clip, track, keypoint, analysed, px_per_mm
