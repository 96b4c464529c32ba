"""Real and rendered recordings for the silhouette detector, and its figures on them."""
