-- A row per track, with every column of `metadata.csv`: from the animal's own row, or else from its recording's.
WITH found AS NOT MATERIALIZED (SELECT clip, track FROM track_metrics)
SELECT * FROM found JOIN metadata_rows USING (clip, track)
UNION ALL
SELECT *
FROM (FROM found ANTI JOIN metadata_rows USING (clip, track))
JOIN (SELECT * EXCLUDE (track) FROM metadata_rows WHERE track IS NULL) USING (clip)
