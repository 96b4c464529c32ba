-- A row per entry into a zone. A stay shorter than `analysis.dwell_s` is no entry, and an absence that short is no exit,
-- so a subject that hovers on the border enters once. One that is lost and found again inside has not left.
--   start_frame, end_frame  The first and last frame inside.
--   start_s, end_s          From the start of the first to the end of the last.
--   duration_s              The time between them, without pauses.
WITH marked AS (
    SELECT
        *,
        inside IS DISTINCT FROM lag(inside) OVER along AS opens,
        inside IS DISTINCT FROM lead(inside) OVER along AS closes,
        sum(duration_s) OVER (along ROWS UNBOUNDED PRECEDING) AS seen_s
    FROM zone_frames
    WINDOW along AS (PARTITION BY clip, track, zone ORDER BY frame)
    QUALIFY opens OR closes
),
-- Unbroken runs of frames inside, or outside.
runs AS (
    SELECT
        clip,
        track,
        zone,
        inside,
        min(frame) AS start_frame,
        max(frame) AS end_frame,
        min(time_s) AS start_s,
        max(time_s + duration_s) AS end_s,
        max(seen_s) - min(seen_s - duration_s) AS run_s
    FROM (SELECT *, count_if(opens) OVER (PARTITION BY clip, track, zone ORDER BY frame) AS run FROM marked)
    GROUP BY clip, track, zone, inside, run
),
-- The runs inside that no true exit parts are one visit.
stays AS (
    SELECT *, count_if(NOT inside) OVER (PARTITION BY clip, track, zone ORDER BY start_frame) AS exits
    FROM runs
    JOIN dwell_settings USING (clip)
    WHERE lasts(run_s, dwell_s)
)
SELECT * EXCLUDE (paused), filmed_s(start_s, end_s, paused) AS duration_s
FROM (
    SELECT
        clip,
        track,
        zone,
        min(start_frame) AS start_frame,
        max(end_frame) AS end_frame,
        min(start_s) AS start_s,
        max(end_s) AS end_s
    FROM stays
    WHERE inside
    GROUP BY clip, track, zone, exits
)
LEFT JOIN (SELECT clip, list([start_s, end_s]) AS paused FROM pauses GROUP BY clip) USING (clip)
