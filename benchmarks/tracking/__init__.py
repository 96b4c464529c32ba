"""The peers behind `python -m benchmarks.tracks`."""
