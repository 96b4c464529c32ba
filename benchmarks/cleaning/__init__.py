"""Whether cleaning leaves poses more right than it found them, on data sets whose truth comes from elsewhere."""
