"""Inputs with known answers, and their measures. Tests and benchmarks share them, and the wheel leaves them out."""
