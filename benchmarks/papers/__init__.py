"""The experiments of the two papers, rerun on public data."""
