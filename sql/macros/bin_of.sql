-- bin_of(time_s, start_s, bin_s): which time bin a moment is in, counted from 0 at `start_s`.
CREATE MACRO bin_of(time_s, start_s, bin_s) AS floor((time_s - start_s + 1e-6) / bin_s)::INTEGER
