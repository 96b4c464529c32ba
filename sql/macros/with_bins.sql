-- with_bins('name', binned): the rows of that table or CTE, which has `clip` and `time_s`, with their `bin` and `bin_start_s` added.
-- Unless `binned`, the whole recording is bin 0, so that one query can give both a total and its bins.
CREATE MACRO with_bins(timed, binned) AS TABLE
SELECT * EXCLUDE (origin_s, bin_s), if(binned, bin_of(time_s, origin_s, bin_s), 0) AS bin, origin_s + bin * bin_s AS bin_start_s
FROM query_table(timed)
JOIN bin_settings USING (clip)
