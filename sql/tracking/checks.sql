-- A row per clip and check. It is stored for each clip; copy this file into a study's `sql/` to change a threshold.
WITH sampled AS (
    -- Limbs are measured in at most 2,000 evenly spread frames, which keeps the join small for a clip of any length.
    FROM poses JOIN (SELECT clip, frame_count // 2000 + 1 AS stride FROM clips) USING (clip) WHERE frame % stride = 0
),
limbs AS (
    SELECT clip, child.track, child.keypoint, length_of(child.x - joint.x, child.y - joint.y) AS length_px
    FROM (FROM sampled JOIN skeletons USING (clip, keypoint)) AS child
    JOIN (SELECT clip, track, frame, keypoint AS parent, x, y FROM sampled) AS joint USING (clip, track, frame, parent)
),
usual AS (SELECT clip, track, keypoint, quantile_cont(length_px, 0.75) AS usual_px FROM limbs GROUP BY ALL),
stretched AS (
    SELECT clip, avg((length_px > 2 * usual_px)::INTEGER) AS too_long
    FROM limbs JOIN usual USING (clip, track, keypoint)
    GROUP BY ALL
),
placed AS (
    SELECT
        clip,
        count_if(NOT coalesce(analysed AND abs(poses.time_s - frames.time_s) < 1e-6, false)) AS misplaced,
        avg(coalesce(x < -1 OR y < -1 OR x > width OR y > height, false)::INTEGER) AS outside,
        count(DISTINCT frame) FILTER (object IS NULL) AS seen,
        count(DISTINCT track) FILTER (object IS NULL) AS track_count
    FROM poses LEFT JOIN frames USING (clip, frame) JOIN clips USING (clip) JOIN skeletons USING (clip, keypoint)
    GROUP BY ALL
),
measured AS (
    SELECT
        clip,
        coalesce(misplaced, 0) AS misplaced,
        coalesce(seen, 0) / analysed AS covered,
        coalesce(outside, 0) AS outside,
        coalesce(too_long, 0) AS too_long,
        coalesce(track_count, 0) AS track_count,
        count
    FROM (SELECT clip, count_if(analysed) AS analysed FROM frames GROUP BY ALL)
    LEFT JOIN placed USING (clip)
    LEFT JOIN stretched USING (clip)
    LEFT JOIN expected_counts USING (clip)
)
SELECT clip, unnest([
    {name: 'frames_match', passed: misplaced = 0, value: misplaced,
     meaning: 'points at no analysed frame, or at another time than its own; none may be'},
    {name: 'coverage', passed: covered >= 0.8, value: covered,
     meaning: 'share of analysed frames with a pose; at least 0.8'},
    {name: 'inside_image', passed: outside <= 0.01, value: outside,
     meaning: 'share of points outside the image; at most 0.01'},
    {name: 'limb_lengths', passed: too_long <= 0.01, value: too_long,
     meaning: 'share of limbs over twice their upper-quartile length; at most 0.01'},
    {name: 'expected_count', passed: track_count = coalesce(count, greatest(track_count, 1)), value: track_count,
     meaning: 'tracks; ' || coalesce(count || ' are expected', 'at least one')}
], recursive := true)
FROM measured
