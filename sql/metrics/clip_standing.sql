-- A row per clip: whether figures over groups can rely on it.
--   path      The recording's path from `recordings/`.
--   standing  `counted`; `doubted` if it counts, but is out of date or fails a check; `left out` if it has no figures.
--   reason    Why it is doubted or left out.
SELECT
    clip,
    path,
    CASE
        WHEN tracks IS NULL THEN 'left out'
        WHEN is_behind OR failed IS NOT NULL THEN 'doubted'
        ELSE 'counted'
    END AS standing,
    CASE
        WHEN is_behind THEN state || ': ' || coalesce(reason, '')
        WHEN tracks IS NULL THEN 'no subject was found'
        ELSE 'it fails ' || failed
    END AS reason
FROM (SELECT *, state NOT IN ('complete', 'source_missing') AS is_behind FROM clip_status)
LEFT JOIN (SELECT clip, count(*) AS tracks FROM track_metrics GROUP BY clip) USING (clip)
LEFT JOIN (
    SELECT clip, string_agg(name, ', ' ORDER BY name) AS failed FROM checks WHERE NOT passed GROUP BY clip
) USING (clip)
