-- A row per track and frame, for a model that was trained with `--ellipse`.
--   x          The centre.
--   y          The centre.
--   angle_deg  From back to front, -180 to 180: 0 is to the right and 90 is down.
--   length_px  From back to front.
--   width_px   From side to side.
SELECT
    clip,
    frame,
    time_s,
    track,
    (front.x + back.x) / 2 AS x,
    (front.y + back.y) / 2 AS y,
    degrees(atan2(front.y - back.y, (front.x - back.x) * aspect)) AS angle_deg,
    sqrt(((front.x - back.x) * aspect) ** 2 + (front.y - back.y) ** 2) AS length_px,
    sqrt(((one_side.x - other_side.x) * aspect) ** 2 + (one_side.y - other_side.y) ** 2) AS width_px
FROM (FROM poses WHERE keypoint = 'ellipse_front') AS front
JOIN (FROM poses WHERE keypoint = 'ellipse_back') AS back USING (clip, frame, time_s, track)
JOIN (FROM poses WHERE keypoint = 'ellipse_left') AS one_side USING (clip, frame, time_s, track)
JOIN (FROM poses WHERE keypoint = 'ellipse_right') AS other_side USING (clip, frame, time_s, track)
JOIN (SELECT clip, coalesce(pixel_aspect, 1) AS aspect FROM clips) USING (clip)
