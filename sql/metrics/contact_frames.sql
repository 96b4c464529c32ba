-- A row per frame of an animal that is there together with another animal, which an object such as a ball is not.
--   duration_s  How long the frame lasts.
--   touching    Whether it is in one of `contact_bouts` with any other animal; NULL if the threshold is unknown.
--   begun       How many such bouts start in it.
WITH animals AS NOT MATERIALIZED (
    SELECT clip, track
    FROM track_metrics
    JOIN (SELECT clip, list(object) AS objects FROM skeletons GROUP BY clip) USING (clip)
    WHERE NOT list_contains(objects, track)
),
touches AS (
    SELECT clip, track, frame, count_if(frame = start_frame) AS begun
    FROM (
        SELECT clip, unnest([track, other]) AS track, start_frame, frame
        FROM (
            SELECT clip, track, other, start_frame, unnest(range(start_frame, end_frame + 1)) AS frame
            FROM contact_bouts
            JOIN animals USING (clip, track)
            JOIN (SELECT clip, track AS other FROM animals) USING (clip, other)
        )
    )
    GROUP BY clip, track, frame
),
in_company AS (
    SELECT clip, frame, time_s, track, duration_s
    FROM centres
    JOIN animals USING (clip, track)
    QUALIFY count(*) OVER (PARTITION BY clip, frame) > 1
)
SELECT
    in_company.*,
    CASE WHEN is_known THEN touches.begun IS NOT NULL END AS touching,
    CASE WHEN is_known THEN coalesce(touches.begun, 0)::INTEGER END AS begun
FROM in_company
JOIN (SELECT clip, track, count(contact_px) > 0 AS is_known FROM contact_distances GROUP BY clip, track) USING (clip, track)
LEFT JOIN touches USING (clip, track, frame)
