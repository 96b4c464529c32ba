"""What the neural detectors share: opening a network, and reading poses from its heatmaps."""
