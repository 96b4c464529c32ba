-- A row per pause in a recording: an interval between two frames of over a second and over ten usual ones.
-- No step or bout crosses a pause, and its time counts in no total. With a stated `fps`, it lasts no time.
--   frame           The first frame after it.
--   start_s, end_s  From the end of the frame before it to the start of that frame.
SELECT clip, frame, time_s - pause_s AS start_s, time_s AS end_s
FROM frames
WHERE pause_s IS NOT NULL
