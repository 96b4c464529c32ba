-- A row per clip: whether its tables are complete and current.
--   path    The recording's path from `recordings/`.
--   state   `complete`, `incomplete`, `failed`, `source_missing`, or `unchecked` if a large file was touched.
--   reason  Why it is not complete.
-- The survey is taken on connecting; an update that ends later has the last word.
SELECT clip, path, state, reason
FROM (FROM clip_updates UNION ALL FROM clip_survey)
QUALIFY row_number() OVER (PARTITION BY clip ORDER BY as_of_s DESC) = 1
