-- with_motion('name'): the rows of that table or CTE, with their velocity, speed and acceleration added.
-- It needs the columns `clip`, `track`, `keypoint`, `frame`, `time_s`, `x` and `y`. Derivatives are those of the parabola
-- through the frames before and after, at their real times. Beside a gap or a pause, velocity is one-sided and
-- acceleration is NULL. All are in square pixels.
CREATE MACRO _slope_between(slope_in, slope_out, before_s, after_s) AS
    coalesce((slope_in * after_s + slope_out * before_s) / (before_s + after_s), slope_in, slope_out);

CREATE MACRO with_motion(points) AS TABLE
SELECT
    * EXCLUDE (_aspect, _resumes, before_s, after_s, in_x, in_y, out_x, out_y),
    _slope_between(in_x, out_x, before_s, after_s) AS vx_px_s,
    _slope_between(in_y, out_y, before_s, after_s) AS vy_px_s,
    length_of(vx_px_s, vy_px_s) AS speed_px_s,
    2 * length_of(out_x - in_x, out_y - in_y) / (before_s + after_s) AS acceleration_px_s2
FROM (
    SELECT
        *,
        CASE WHEN lag(frame) OVER along = frame - 1 AND _resumes IS NULL THEN time_s - lag(time_s) OVER along END AS before_s,
        CASE WHEN lead(frame) OVER along = frame + 1 AND lead(_resumes) OVER along IS NULL
            THEN lead(time_s) OVER along - time_s END AS after_s,
        (x - lag(x) OVER along) * coalesce(_aspect, 1) / before_s AS in_x,
        (y - lag(y) OVER along) / before_s AS in_y,
        (lead(x) OVER along - x) * coalesce(_aspect, 1) / after_s AS out_x,
        (lead(y) OVER along - y) / after_s AS out_y
    FROM query_table(points)
    LEFT JOIN (SELECT clip, frame, true AS _resumes FROM pauses) USING (clip, frame)
    LEFT JOIN (SELECT clip, pixel_aspect AS _aspect FROM clips) USING (clip)
    WINDOW along AS (PARTITION BY clip, track, keypoint ORDER BY frame)
)
