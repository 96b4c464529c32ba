"""People's poses from Google's BlazePose networks (Bazarevsky et al. 2020), which need no training."""
