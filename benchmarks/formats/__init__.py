"""Reading and writing files: `python -m benchmarks.formats`. It needs the `test` extra."""
