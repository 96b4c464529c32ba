-- A row per frame for each side of a person, with its segments as vectors in square pixels.
--   side                       The person's own `left` or `right`.
--   trunk                      From between the shoulders to between the hips. Each segment has an `x`, a `y` and a `confidence`.
--   upper_arm, forearm         From the shoulder to the elbow, and on to the wrist.
--   thigh, shank               From the hip to the knee, and on to the ankle.
--   foot, gaze                 From the heel to the toe, and from the ear to the nose.
--   neck                       From between the shoulders to the nose.
--   shoulders_px, hips_px      The distance between the left one and the right one.
WITH points AS (
    SELECT
        clip,
        track,
        frame,
        side,
        any_value(time_s) AS time_s,
        landmark_of('nose', landmark, x, y, confidence) AS nose,
        landmark_of('ear', landmark, x, y, confidence) AS ear,
        landmark_of('shoulder', landmark, x, y, confidence) AS shoulder,
        landmark_of('elbow', landmark, x, y, confidence) AS elbow,
        landmark_of('wrist', landmark, x, y, confidence) AS wrist,
        landmark_of('hip', landmark, x, y, confidence) AS hip,
        landmark_of('knee', landmark, x, y, confidence) AS knee,
        landmark_of('ankle', landmark, x, y, confidence) AS ankle,
        landmark_of('heel', landmark, x, y, confidence) AS heel,
        landmark_of('toe', landmark, x, y, confidence) AS toe
    FROM square_poses
    JOIN (FROM human_keypoints JOIN human_tracks USING (clip) WHERE refusal IS NULL) USING (clip, track, keypoint)
    GROUP BY clip, track, frame, side
),
paired AS (
    SELECT
        *,
        {x: avg(shoulder.x) OVER pose, y: avg(shoulder.y) OVER pose, confidence: max(shoulder.confidence) OVER pose} AS chest,
        {x: avg(hip.x) OVER pose, y: avg(hip.y) OVER pose, confidence: max(hip.confidence) OVER pose} AS pelvis,
        count(shoulder.x) OVER pose AS shoulder_count,
        count(hip.x) OVER pose AS hip_count
    FROM points
    WINDOW pose AS (PARTITION BY clip, track, frame)
)
SELECT
    clip,
    frame,
    time_s,
    track,
    side,
    segment_of(chest, pelvis) AS trunk,
    segment_of(shoulder, elbow) AS upper_arm,
    segment_of(elbow, wrist) AS forearm,
    segment_of(hip, knee) AS thigh,
    segment_of(knee, ankle) AS shank,
    segment_of(heel, toe) AS foot,
    segment_of(ear, nose) AS gaze,
    segment_of(chest, nose) AS neck,
    CASE WHEN shoulder_count = 2 THEN 2 * length_of(shoulder.x - chest.x, shoulder.y - chest.y) END AS shoulders_px,
    CASE WHEN hip_count = 2 THEN 2 * length_of(hip.x - pelvis.x, hip.y - pelvis.y) END AS hips_px
FROM paired
