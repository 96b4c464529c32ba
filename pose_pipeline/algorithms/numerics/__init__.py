"""Array routines that several steps share: pose geometry, time series and the Viterbi algorithm."""
