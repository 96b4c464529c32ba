-- A row per frame for each hip, knee, ankle, shoulder and elbow of a person, by the neutral-zero method.
--   side           The person's own `left` or `right`.
--   movement       `hip_flexion`, `knee_flexion`, `ankle_dorsiflexion`, `shoulder_flexion` or `elbow_flexion`.
--   angle_deg      0 when standing upright with the arms hanging. Extension and plantarflexion are negative. NULL where it is `withheld`.
--   withheld       Why there is no `angle_deg`: `view unknown`, `not seen from the side`, `facing unclear`, `a point is unsure`, `foreshortened` or `beyond the joint's range`.
--   projected_deg  The same angle as it appears in the image, even where it is withheld. NULL where `human_views` has no `facing`.
--   view           `side`, `oblique`, `front or back` or `unknown`: how the camera sees the person.
--   off_side_deg   How far that is from a true side view, as `human_views` estimates it.
--   confidence     The lowest confidence among the points that make the angle.
WITH movements(movement, upper_share, lower_share, neutral_deg, direction, least_deg, most_deg) AS (
    -- The two segments' usual lengths in trunks; their bend at neutral; whether flexion carries the lower one forwards
    -- (1) or backwards (-1); and limits that lie well beyond a healthy joint's.
    VALUES
        ('hip_flexion', 1, 0.78, 0, 1, -60, 170),
        ('knee_flexion', 0.78, 0.78, 0, -1, -30, 175),
        ('ankle_dorsiflexion', 0.78, 0.33, 90, 1, -80, 60),
        ('shoulder_flexion', 1, 0.54, 0, 1, -90, 210),
        ('elbow_flexion', 0.54, 0.48, 0, 1, -30, 175)
),
joints AS (
    SELECT
        clip, frame, time_s, track, side, view, off_side_deg, facing, trunk_px,
        unnest(['hip_flexion', 'knee_flexion', 'ankle_dorsiflexion', 'shoulder_flexion', 'elbow_flexion']) AS movement,
        unnest([trunk, thigh, shank, trunk, upper_arm]) AS upper,
        unnest([thigh, shank, foot, upper_arm, forearm]) AS lower
    FROM human_views
),
measured AS (
    SELECT
        *,
        -- The angle runs from -120 to 240, so that an arm overhead does not jump from 180 to -180.
        (-facing * direction * bend_of(upper, lower) - neutral_deg + 480) % 360 - 120 AS projected_deg,
        length_of(upper.x, upper.y) / upper_share AS upper_size,
        length_of(lower.x, lower.y) / lower_share AS lower_size,
        CASE
            WHEN view = 'unknown' THEN 'view unknown'
            WHEN view != 'side' THEN 'not seen from the side'
            WHEN facing IS NULL THEN 'facing unclear'
            WHEN least(upper.confidence, lower.confidence) < 0.5 THEN 'a point is unsure'
            WHEN least(upper_size, lower_size) < 0.6 * greatest(upper_size, lower_size, trunk_px) THEN 'foreshortened'
            WHEN projected_deg NOT BETWEEN least_deg AND most_deg THEN 'beyond the joint''s range'
        END AS withheld
    FROM joints
    JOIN movements USING (movement)
    WHERE bend_of(upper, lower) IS NOT NULL
)
SELECT
    clip, frame, time_s, track, side, movement,
    CASE WHEN withheld IS NULL THEN projected_deg END AS angle_deg,
    withheld,
    projected_deg,
    view,
    off_side_deg,
    least(upper.confidence, lower.confidence) AS confidence
FROM measured
