-- A row per recording, with every column of `metadata.csv` but `track`. NULL where the file does not say.
-- A value that is given animal by animal stands here only if all those rows agree.
SELECT
    clip,
    coalesce(
        any_value(COLUMNS(* EXCLUDE (clip, track))) FILTER (track IS NULL),
        CASE
            WHEN count(DISTINCT COLUMNS(* EXCLUDE (clip, track))) = 1
                AND count(COLUMNS(* EXCLUDE (clip, track))) = count(track)
            THEN any_value(COLUMNS(* EXCLUDE (clip, track)))
        END
    )
FROM metadata_rows
GROUP BY metadata_rows.clip
