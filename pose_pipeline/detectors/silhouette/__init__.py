"""Finding animals with no labels, as what differs from the background under a fixed camera."""
