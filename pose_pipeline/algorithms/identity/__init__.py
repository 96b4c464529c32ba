"""Which sightings are one subject. Start at `subjects`: it cuts `tracklets`, and `search` joins them."""
