"""Every speed and memory goal, each beside its peer or floor: `python -m benchmarks.speed`."""
