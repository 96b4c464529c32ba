"""The cases, faults and peers behind `python -m benchmarks.tracks`."""
