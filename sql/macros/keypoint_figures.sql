-- keypoint_figures(binned): the rows of `keypoint_bins`, or if not `binned` those of `keypoint_metrics`.
CREATE MACRO keypoint_figures(binned) AS TABLE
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
    bin,
    any_value(bin_start_s) AS start_s,
    count(*) / analysed AS coverage,
    coalesce(sum(step_px) FILTER (stepped), 0) AS distance_px,
    distance_px / px_per_mm AS distance_mm,
    distance_px / sum(step_s) FILTER (stepped) AS mean_speed_px_s,
    mean_speed_px_s / px_per_mm AS mean_speed_mm_s,
    avg(confidence) AS mean_confidence,
    avg((origin = 'repaired')::INTEGER) AS repaired_share,
    avg((origin = 'filled')::INTEGER) AS filled_share
FROM with_bins('moves', binned)
JOIN analysed_bins(binned) USING (clip, bin)
JOIN scales USING (clip)
GROUP BY clip, track, keypoint, bin, analysed, px_per_mm
