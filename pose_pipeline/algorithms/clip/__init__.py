"""The data that pass between the tracking steps: a clip's inputs, its scales, and rows of tracks."""
