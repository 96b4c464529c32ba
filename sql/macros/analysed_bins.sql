-- analysed_bins(binned): how many frames are `analysed` in each `clip` and `bin` of `with_bins`.
CREATE MACRO analysed_bins(binned) AS TABLE
SELECT clip, bin, count_if(analysed) AS analysed FROM with_bins('frames', binned) GROUP BY clip, bin
