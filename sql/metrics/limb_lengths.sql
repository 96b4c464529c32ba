-- A row per frame for each limb of the skeleton that has both its ends.
--   parent, child         The keypoints at its ends.
--   length_px, length_mm  The distance between them.
--   direction_deg         From parent to child: 0 is right and 90 is down.
SELECT
    clip,
    frame,
    time_s,
    track,
    parent,
    tip.keypoint AS child,
    length_of(tip.x - base.x, tip.y - base.y) AS length_px,
    length_px / px_per_mm AS length_mm,
    direction_of(tip.x - base.x, tip.y - base.y) AS direction_deg
FROM (FROM square_poses JOIN skeletons USING (clip, keypoint)) AS tip
JOIN (SELECT clip, frame, track, keypoint AS parent, x, y FROM square_poses) AS base USING (clip, frame, track, parent)
JOIN scales USING (clip)
