"""Pose detectors, and their training."""
