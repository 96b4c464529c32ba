-- A row per track, with every column of `metadata.csv`: from the animal's own row, or else from its recording's.
SELECT found.clip, found.track, given.* EXCLUDE (clip, track)
FROM track_metrics AS found
LEFT JOIN metadata_rows AS own ON own.clip = found.clip AND own.track = found.track
JOIN metadata_rows AS given ON given.clip = found.clip AND given.track IS NOT DISTINCT FROM own.track
