-- A row per unbroken run of frames, of at least `analysis.contact_s`, in which a keypoint of one track is within
-- `analysis.contact_distance` of a keypoint of another. Each bout appears once. A gap or a pause ends a bout.
-- Only bodies touch: the `tail` of `body_parts` does not count.
--   other                   The other track, whose name sorts after `track`.
--   start_frame, end_frame  The first and last frame of the bout.
--   start_s, end_s          From the start of the first to the end of the last.
--   duration_s              The time between them.
WITH square_lists AS NOT MATERIALIZED (
    SELECT clip, frame, track, list(x) AS xs, list(y) AS ys
    FROM square_poses
    JOIN (SELECT clip, keypoint FROM body_parts WHERE in_body) USING (clip, keypoint)
    GROUP BY clip, frame, track
),
outlines AS NOT MATERIALIZED (
    SELECT *, list_min(xs) AS x0, list_max(xs) AS x1, list_min(ys) AS y0, list_max(ys) AS y1 FROM square_lists
),
-- Only animals that share a square of a grid are compared, so a crowd does not cost the square of its size.
grids AS NOT MATERIALIZED (
    SELECT clip, max(contact_px) / 2 + 1 AS margin_px, 4 * (margin_px + coalesce(median(body_length_px), 0)) AS square_px
    FROM contact_distances
    JOIN track_metrics USING (clip, track)
    GROUP BY clip
),
squares AS NOT MATERIALIZED (
    SELECT *, unnest(range(first_row, square_of(y1 + margin_px, square_px) + 1)) AS grid_row
    FROM (
        SELECT
            *,
            square_of(x0 - margin_px, square_px) AS first_column,
            square_of(y0 - margin_px, square_px) AS first_row,
            unnest(range(square_of(x0 - margin_px, square_px), square_of(x1 + margin_px, square_px) + 1)) AS grid_column
        FROM outlines
        JOIN grids USING (clip)
    )
),
touching AS (
    SELECT clip, frame, one.track, other
    FROM squares AS one
    JOIN (SELECT * RENAME (track AS other) FROM squares) AS two USING (clip, frame, grid_column, grid_row)
    JOIN contact_distances USING (clip, track, other)
    WHERE one.track < other AND CASE
        -- Two that share several squares are compared in the first.
        WHEN grid_column > greatest(one.first_column, two.first_column) OR grid_row > greatest(one.first_row, two.first_row)
        THEN false
        -- Their boxes rule out most frames, before any two keypoints are compared.
        WHEN greatest(one.x0 - two.x1, two.x0 - one.x1, one.y0 - two.y1, two.y0 - one.y1) <= contact_px
        THEN list_min(list_transform(one.xs, lambda x, i:
            list_min(list_transform(two.xs, lambda other_x, j: length_of(other_x - x, two.ys[j] - one.ys[i])))
        )) <= contact_px
    END
)
SELECT
    clip,
    track,
    other,
    min(frame) AS start_frame,
    max(frame) AS end_frame,
    min(time_s) AS start_s,
    max(time_s + lasting_s) AS end_s,
    end_s - start_s AS duration_s
FROM (
    SELECT *, frame - row_number() OVER along + count(resumes) OVER along AS bout
    FROM touching
    LEFT JOIN (SELECT clip, frame, true AS resumes FROM pauses) USING (clip, frame)
    WINDOW along AS (PARTITION BY clip, track, other ORDER BY frame)
)
JOIN (SELECT clip, frame, track, time_s, duration_s AS lasting_s FROM centres) USING (clip, frame, track)
JOIN pair_settings USING (clip)
GROUP BY clip, track, other, bout, contact_s
HAVING lasts(duration_s, contact_s)
