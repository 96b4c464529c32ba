-- The rows of `human_sides`, with how the camera sees the person.
--   side, trunk, upper_arm, forearm, thigh, shank, foot, gaze, neck, shoulders_px, hips_px  As in `human_sides`.
--   trunk_px      The trunk's length. Where no trunk is seen, the legs' length gives the usual one.
--   off_side_deg  How far the line of sight is from a true side view, judged by how wide the shoulders and hips look.
--   view          `side` up to 20° off, `front or back` from 55°, `oblique` between, and `unknown` without both sides.
--   facing        1 for a person who would face the image's right if the image were turned to stand them upright, and -1 for left. NULL if it is unclear.
WITH sized AS (
    SELECT
        *,
        coalesce(
            length_of(trunk.x, trunk.y),
            (length_of(thigh.x, thigh.y) + length_of(shank.x, shank.y)) / 1.56
        ) AS trunk_px
    FROM human_sides
),
cues AS (
    SELECT
        *,
        -- These are the usual widths from the front, in trunks. They and the legs' 1.56 are from J-HMDB's training clips.
        coalesce((shoulders_px + hips_px) / 0.95, shoulders_px / 0.6, hips_px / 0.35) / nullif(trunk_px, 0) AS width_share,
        -- Toes and the nose point forwards, and a knee that is clearly bent points forwards too. Each cue is at most 1.
        -- An elbow is no cue, since a turn of the shoulder reverses it.
        coalesce(-sin(radians(bend_of(shank, foot))) * least(length_of(foot.x, foot.y) / nullif(0.3 * trunk_px, 0), 1), 0)
            + coalesce(-sin(radians(bend_of(trunk, gaze))) / 2, -sin(radians(bend_of(trunk, neck))), 0)
            + coalesce(sign(bend_of(thigh, shank)) * greatest(least(abs(bend_of(thigh, shank)) - 15, 30), 0) / 30, 0)
            AS forwards
    FROM sized
),
steadied AS (
    -- A person turns slowly, so nearby frames steady a detector's noise. A frame that contradicts them has no facing.
    SELECT
        *,
        avg(width_share) OVER nearby AS steady_width,
        avg(forwards) OVER nearby AS steady_forwards,
        avg(forwards) OVER now AS own_forwards
    FROM cues
    WINDOW
        nearby AS (PARTITION BY clip, track ORDER BY time_s RANGE BETWEEN 0.15 PRECEDING AND 0.15 FOLLOWING),
        now AS (PARTITION BY clip, track ORDER BY time_s RANGE BETWEEN CURRENT ROW AND CURRENT ROW)
)
SELECT
    * EXCLUDE (width_share, forwards, steady_width, steady_forwards, own_forwards),
    -- `least` skips a NULL, so an unknown width needs the test.
    CASE WHEN steady_width IS NOT NULL THEN degrees(asin(least(steady_width, 1))) END AS off_side_deg,
    CASE
        WHEN off_side_deg <= 20 THEN 'side'
        WHEN off_side_deg < 55 THEN 'oblique'
        WHEN off_side_deg >= 55 THEN 'front or back'
        ELSE 'unknown'
    END AS view,
    CASE
        WHEN view != 'front or back' AND abs(steady_forwards) >= 0.15 AND own_forwards * steady_forwards > 0
        THEN sign(steady_forwards)
    END AS facing
FROM steadied
