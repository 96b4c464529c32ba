-- lasts(duration_s, least_s): whether a duration reaches a threshold, forgiving the rounding of timestamps.
CREATE MACRO lasts(duration_s, least_s) AS duration_s >= least_s - 1e-6
