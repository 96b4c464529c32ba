-- A row per metric and effect: whether the groups differ, by the test that the design calls for.
-- [Statistics](statistics.md) says how the factors and the test are chosen. It needs Python, so `lake/views.sql` cannot compute it.
--   metric, zone    As in `metric_values`. Both are NULL in a row that says why nothing could be tested.
--   effect          A column of `metadata.csv`, such as `genotype`, or an interaction, such as `genotype * day`.
--   test            The test's name; NULL if there is none, and `note` then says why.
--   statistic       Its t or F.
--   p               The two-sided p value of this test alone.
--   p_adjusted      That corrected for testing this effect on every metric and zone, by Benjamini and Hochberg's method.
--   effect_size     How large the effect is.
--   effect_measure  What that is: Hedges' g, with the direction of the difference, or partial eta squared.
--   df, df_error    The degrees of freedom, after any correction. A t test has only `df_error`.
--   animals         How many observations of `track_animals` are compared.
--   design          The columns that are tested together.
--   note            Why there is no test, or what to know about this one.
WITH members AS MATERIALIZED (FROM track_groups JOIN track_animals USING (clip, track)),
designs AS MATERIALIZED (
    SELECT unnest(chosen, recursive := true), all_tracks, has_names
    FROM (
        SELECT
            choose_designs(list({clip: clip, track: track, animal: animal, named: named, factor: factor, level: level})) AS chosen,
            count(DISTINCT (clip, track)) AS all_tracks,
            bool_and(named) AS has_names
        FROM members
    )
),
-- A design's columns stand in for one factor, so that an animal is averaged within each combination of their levels.
cells AS (
    SELECT clip, track, factors, list(level ORDER BY list_position(factors, factor)) AS levels
    FROM members
    JOIN (SELECT factors, unnest(factors) AS factor FROM designs WHERE problem IS NULL) USING (factor)
    GROUP BY clip, track, factors
    HAVING count(level) = len(factors)
),
grouped AS (SELECT * RENAME (factors AS factor, levels AS level) FROM cells JOIN metric_values USING (clip, track)),
results AS MATERIALIZED (
    SELECT
        factor AS factors,
        zone,
        metric,
        sum(tracks) AS tracks,
        test_design({
            factors: factor,
            animals: list(animal ORDER BY animal, level),
            levels: list(level ORDER BY animal, level),
            figures: list(value ORDER BY animal, level)
        }) AS effects
    FROM by_animal('grouped')
    WHERE isfinite(value)
    GROUP BY factor, zone, metric
),
ranked AS (
    SELECT *, p * count(p) OVER (PARTITION BY effect) / row_number() OVER (PARTITION BY effect ORDER BY p NULLS LAST) AS scaled_p
    FROM (SELECT * EXCLUDE (effects), unnest(effects, recursive := true) FROM results)
)
SELECT
    metric,
    zone,
    effect,
    test,
    statistic,
    p,
    min(scaled_p) OVER (PARTITION BY effect ORDER BY p DESC NULLS FIRST) AS p_adjusted,
    effect_size,
    effect_measure,
    df,
    df_error,
    animals,
    nullif(array_to_string(factors, ' * '), '') AS design,
    nullif(concat_ws(
        '; ',
        'not tested: ' || problem,
        note,
        CASE WHEN tracks < all_tracks THEN format('{} of {} tracks lack this figure or a group', all_tracks - tracks, all_tracks) END,
        CASE WHEN test IS NOT NULL AND NOT has_names THEN 'without a name under animal, each recording counts as one animal' END
    ), '') AS note
FROM designs
LEFT JOIN ranked USING (factors)
ORDER BY design, len(string_split(effect, ' * ')), effect, zone NULLS FIRST, metric
