"""Holding poses against the pixels: whether they lie on something that moves as they do, and if not, why."""
