-- A row per track: the observation that it counts towards, in `group_summary` and `group_tests`.
--   animal  Its `animal` in `metadata.csv`. Without one it is the recording's path, since a recording's animals are not independent.
--   named   Whether the metadata gives its `animal`.
SELECT
    clip,
    track,
    coalesce(max(level) FILTER (factor = 'animal'), max(level) FILTER (factor = 'path')) AS animal,
    count(level) FILTER (factor = 'animal') > 0 AS named
FROM track_groups
GROUP BY clip, track
