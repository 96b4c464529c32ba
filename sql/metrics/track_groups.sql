-- A row per track and column of `track_metadata`: the groups that the track is in.
--   factor  The column, such as `genotype`.
--   level   The track's value in it, as text; NULL if it has none.
SELECT clip, track, factor, level FROM with_groups('track_metrics')
