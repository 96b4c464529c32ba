-- A row per track and each other track that is ever there with it, so every pair appears both ways round.
--   other                               The other track.
--   together_s                          How long both have a pose.
--   mean_distance_px, mean_distance_mm  Between their centres.
--   facing_s                            How long the track faces the other; NULL without a heading.
--   contact_s                           The length of their `contact_bouts`; NULL if the threshold is unknown.
--   contacts                            How many those are.
SELECT * EXCLUDE (bin, start_s) FROM pair_figures(false)
