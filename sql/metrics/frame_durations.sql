-- A row per analysed frame, whether or not anything is seen in it.
--   duration_s  How long the frame lasts: until the next one. The last, and one before a pause, last the mean time.
SELECT clip, frame, time_s, coalesce(interval_s, avg(interval_s) OVER (PARTITION BY clip), 0) AS duration_s
FROM (
    SELECT clip, frame, time_s, analysed, lead(time_s - coalesce(pause_s, 0)) OVER (PARTITION BY clip ORDER BY frame) - time_s AS interval_s
    FROM frames
)
QUALIFY analysed
