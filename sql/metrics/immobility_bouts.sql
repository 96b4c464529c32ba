-- A row per unbroken run of still steps that lasts at least `analysis.immobile_s`. A gap ends a bout.
-- A step is still if it is slower than `analysis.immobile_speed`, or if the net movement over the 0.2 s around it is.
-- The second test keeps jitter from breaking a bout, which it otherwise would at a high frame rate.
--   start_frame, end_frame  The first and last frame of the bout.
--   start_s, end_s          Their times.
--   duration_s              The time between them.
WITH places AS NOT MATERIALIZED (SELECT clip, track, time_s AS at_s, square_x AS x, y FROM centres),
moves AS (
    SELECT
        now.clip,
        now.track,
        frame,
        time_s,
        step_s,
        step_px / step_s AS speed_px_s,
        length_of(later.x - earlier.x, later.y - earlier.y) / nullif(later.at_s - earlier.at_s, 0) AS net_speed_px_s
    FROM centres AS now
    -- A window's RANGE would say this more briefly, but its time grows faster than the clip's length.
    ASOF JOIN places AS earlier
        ON earlier.clip = now.clip AND earlier.track = now.track AND earlier.at_s >= time_s - (0.100001 + step_s)
    ASOF JOIN places AS later ON later.clip = now.clip AND later.track = now.track AND later.at_s <= time_s + 0.100001
),
still AS (
    SELECT *, frame - row_number() OVER (PARTITION BY clip, track ORDER BY frame) AS bout
    FROM moves
    JOIN body_lengths USING (clip, track)
    WHERE least(speed_px_s, net_speed_px_s) < immobile_px_s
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
