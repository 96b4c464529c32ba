"""Planning and updating tables by their fingerprints. It is handed its stages, and knows no table by name."""
