-- A row per recording.
--   sides  Whose left and right the keypoints' names mean: the `subject`'s or the `image`'s.
SELECT stored_clips.*, sides
FROM stored_clips
LEFT JOIN (SELECT DISTINCT clip, sides FROM skeletons) USING (clip)
