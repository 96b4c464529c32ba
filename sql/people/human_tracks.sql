-- A row per track that is not an object: whether it is taken for a person, and so has `clinical_angles`.
--   has_limbs  Whether its skeleton names a left or right knee or elbow.
--   refusal    Why it has no clinical angles; NULL if it has them.
WITH kinds AS (
    SELECT
        clip,
        bool_or(sides = 'image') AS has_image_sides,
        list(object) AS objects,
        -- A person may have a tailbone and a forearm.
        min(keypoint) FILTER (
            object IS NULL
            AND regexp_matches(lower(keypoint), 'tail($|[^b]|b[^o])|paw|snout|muzzle|whisker|hind|fore.?(leg|limb)|hoof|withers|wing|beak')
        ) AS animal_part
    FROM skeletons
    GROUP BY clip
),
stated AS (
    SELECT clip, track, level AS species, regexp_matches(lower(level), '^(humans?|homo.sapiens|person|people)$') AS is_human
    FROM track_groups
    WHERE factor = 'species'
)
SELECT
    clip,
    track,
    limbed.clip IS NOT NULL AS has_limbs,
    CASE
        WHEN NOT is_human THEN 'its species is ' || species
        WHEN is_human IS NULL AND animal_part IS NOT NULL THEN 'the keypoint ' || animal_part || ' is an animal''s'
        WHEN NOT has_limbs THEN 'no keypoint is named as a left or right knee or elbow'
        WHEN has_image_sides THEN 'its left and right are the image''s, not the person''s'
    END AS refusal
FROM (SELECT clip, track FROM track_metrics)
JOIN kinds USING (clip)
LEFT JOIN (SELECT DISTINCT clip FROM human_keypoints WHERE landmark IN ('knee', 'elbow')) AS limbed USING (clip)
LEFT JOIN stated USING (clip, track)
WHERE NOT list_contains(objects, track)
