-- A row per frame of `zone_absences`, for each zone.
--   inside, nearby  As in `zone_absences`.
--   duration_s      How long the frame lasts.
SELECT clip, frame, time_s, track, zone, inside, nearby, duration_s
FROM (SELECT *, unnest(range(start_frame, end_frame + 1))::INTEGER AS frame FROM zone_absences)
JOIN frame_durations USING (clip, frame)
