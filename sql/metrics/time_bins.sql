-- A row per track and time bin of `analysis.bin_s` in which it has a pose: the figures of `track_metrics`, to which bins add up.
--   bin                               Counted from 0 at the recording's `start_s`.
--   start_s                           Where the bin starts in the recording.
--   tracked_s                         How long the track has a pose in it. The last bin may be short.
--   distance_px, distance_mm          The length of the steps that end in it.
--   mean_speed_px_s, mean_speed_mm_s  That distance over the time it took.
--   immobile_s                        The part of its `immobility_bouts` that lies in the bin.
--   immobile_bouts                    How many of them start in it.
--   coverage, body_length_px, jitter_px, repaired_share, filled_share  As in `track_metrics`, for the bin's frames.
WITH seen AS (
    SELECT
        clip,
        track,
        bin,
        any_value(bin_start_s) AS start_s,
        sum(duration_s) AS tracked_s,
        coalesce(sum(step_px), 0) AS distance_px,
        sum(step_s) AS path_s,
        count(*) AS frame_count,
        median(length_px)::DOUBLE AS body_length_px,
        median(jitter_px)::DOUBLE AS jitter_px,
        sum(repaired) / sum(points) AS repaired_share,
        sum(filled) / sum(points) AS filled_share
    FROM with_bins('centres', true)
    GROUP BY clip, track, bin
),
still_steps AS (
    SELECT clip, track, time_s, step_s, frame = start_frame + 1 AS is_first
    FROM (SELECT clip, track, start_frame, unnest(range(start_frame + 1, end_frame + 1)) AS frame FROM immobility_bouts)
    JOIN centres USING (clip, track, frame)
),
rested AS (
    SELECT clip, track, bin, sum(step_s) AS rest_s, count_if(is_first) AS rests
    FROM with_bins('still_steps', true)
    GROUP BY clip, track, bin
),
filmed AS (SELECT clip, bin, count_if(analysed) AS analysed FROM with_bins('frames', true) GROUP BY clip, bin)
SELECT
    clip,
    track,
    bin,
    start_s,
    tracked_s,
    distance_px,
    distance_px / px_per_mm AS distance_mm,
    distance_px / path_s AS mean_speed_px_s,
    mean_speed_px_s / px_per_mm AS mean_speed_mm_s,
    CASE WHEN has_threshold THEN round(coalesce(rest_s, 0), 9) END AS immobile_s,
    CASE WHEN has_threshold THEN coalesce(rests, 0)::INTEGER END AS immobile_bouts,
    frame_count / analysed AS coverage,
    body_length_px,
    jitter_px,
    repaired_share,
    filled_share
FROM seen
JOIN scales USING (clip)
LEFT JOIN rested USING (clip, track, bin)
LEFT JOIN filmed USING (clip, bin)
LEFT JOIN (SELECT clip, track, count(immobile_px_s) > 0 AS has_threshold FROM body_lengths GROUP BY clip, track) USING (clip, track)
