-- with_groups('name'): each row of that table or CTE that has `clip` and `track`, once for every column of `metadata.csv`,
-- with the `factor` and `level` of `track_groups` added. The tracks of objects, such as a ball, are in no group.
CREATE MACRO with_groups(tracked) AS TABLE
SELECT found.*, given._factor AS factor, given._level AS level
FROM query_table(tracked) AS found
LEFT JOIN (SELECT DISTINCT clip, object FROM skeletons) AS lifeless
    ON lifeless.clip = found.clip AND lifeless.object = found.track
LEFT JOIN metadata_rows AS own ON own.clip = found.clip AND own.track = found.track
JOIN (
    FROM (SELECT clip, track, COLUMNS(* EXCLUDE (clip, track))::VARCHAR FROM metadata_rows)
    UNPIVOT INCLUDE NULLS (_level FOR _factor IN (COLUMNS(* EXCLUDE (clip, track))))
) AS given ON given.clip = found.clip AND given.track IS NOT DISTINCT FROM own.track
WHERE lifeless.object IS NULL
