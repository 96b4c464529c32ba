-- A row per unbroken run of analysed frames in which a track has no pose, at the start and end of the analysis too.
--   start_frame, end_frame  The first and last of those frames.
WITH bounded AS (
    SELECT clip, track, frame FROM centres
    UNION ALL
    -- A pose is imagined just outside each end, so that an absence there is a gap like any other.
    SELECT clip, track, unnest([first_frame - 1, last_frame + 1])
    FROM (SELECT DISTINCT clip, track FROM centres)
    JOIN (SELECT clip, min(frame) AS first_frame, max(frame) AS last_frame FROM frames WHERE analysed GROUP BY clip) USING (clip)
)
SELECT clip, track, frame + 1 AS start_frame, lead(frame) OVER (PARTITION BY clip, track ORDER BY frame) - 1 AS end_frame
FROM bounded
QUALIFY end_frame >= start_frame
