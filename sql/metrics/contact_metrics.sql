-- Stored for each clip, and computed again when the contact settings, this file or one that it reads change.
SELECT clip, track, round(sum(duration_s * touching::INTEGER), 9) AS contact_s, sum(begun) AS contacts
FROM contact_frames
GROUP BY clip, track
ORDER BY clip, track
