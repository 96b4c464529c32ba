-- A row per keypoint: which part of the body its name stands for. Rules find their keypoints here.
-- Case, separators and a camera's view do not matter, so `tailBase_top` and `Tail base` are the same.
--   part     `nose`, `head`, `ear`, `neck`, `tail_base` or `tail`, which is the tail beyond its base; NULL for any other.
--   in_body  Whether it belongs to the body, as all but the `tail` do.
WITH spellings(part, pattern) AS (
    VALUES
        ('nose', '(tip(of)?)?(nose|snout|beak)(tip)?'),
        ('head', 'head(centre|center|mid)?'),
        ('ear', '(left|right|l|r)?ear(base|tip)?(left|right|l|r)?'),
        ('neck', 'neck|nape'),
        ('tail_base', 'tail(base|start|root)|(base|start|root)(of)?(the)?tail|tti|tb|rump'),
        ('tail', '(tip|end|mid|middle|centre|center)(of)?(the)?tail|tail(tip|end|mid|middle|centre|center|[a-z])?\d*|tt')
),
plain AS (
    SELECT
        clip,
        keypoint,
        regexp_replace(regexp_replace(lower(keypoint), '[^a-z0-9]', '', 'g'), '^(top|side|bottom)|(top|side|bot|bottom)$', '') AS word
    FROM skeletons
),
spelled AS (
    SELECT clip, keypoint, word, part FROM plain LEFT JOIN spellings ON regexp_full_match(word, pattern) AND lower(keypoint) != 'rear'
),
-- Where nothing is called the tail's base, a bare `tail` is it, or else the lowest of `tail0`, `tail1` and so on.
ranked AS (
    SELECT
        *,
        CASE
            WHEN part = 'tail_base' THEN -2
            WHEN word = 'tail' THEN -1
            ELSE try_cast(regexp_extract(word, '^tail(\d+)$', 1) AS INTEGER)
        END AS along_tail
    FROM spelled
)
SELECT clip, keypoint, found AS part, found IS DISTINCT FROM 'tail' AS in_body
FROM (SELECT *, if(along_tail = min(along_tail) OVER (PARTITION BY clip), 'tail_base', part) AS found FROM ranked)
