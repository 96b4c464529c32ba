-- A row per unbroken run of still steps that lasts at least `analysis.immobile_s`. A gap ends a bout.
-- A step is still if it is slower than `analysis.immobile_speed`, or if the net movement over the 0.2 s around it is.
-- The second test keeps jitter from breaking a bout, which it otherwise would at a high frame rate.
--   start_frame, end_frame  The first and last frame of the bout.
--   start_s, end_s          Their times.
--   duration_s              The time between them.
WITH moves AS (
    SELECT
        clip,
        track,
        frame,
        time_s,
        step_s,
        step_px / step_s AS speed_px_s,
        length_of(last(x) OVER around - first(x) OVER around, last(y) OVER around - first(y) OVER around)
            / nullif(last(time_s) OVER around - first(time_s) OVER around, 0) AS net_speed_px_s
    FROM centres
    WINDOW around AS (
        PARTITION BY clip, track ORDER BY time_s
        RANGE BETWEEN 0.100001 + coalesce(step_s, 0) PRECEDING AND 0.100001 FOLLOWING
    )
),
still AS (
    SELECT *, frame - row_number() OVER (PARTITION BY clip, track ORDER BY frame) AS bout
    FROM moves
    JOIN body_lengths USING (clip, track)
    WHERE step_s IS NOT NULL AND least(speed_px_s, net_speed_px_s) < immobile_px_s
)
SELECT
    clip,
    track,
    min(frame) - 1 AS start_frame,
    max(frame) AS end_frame,
    min(time_s - step_s) AS start_s,
    max(time_s) AS end_s,
    end_s - start_s AS duration_s
FROM still
JOIN immobility_settings USING (clip)
GROUP BY clip, track, bout, immobile_s
HAVING lasts(duration_s, immobile_s)
