"""Data sets on which cleaning is scored, and the measures. `benchmarks/cleaning/README.md` describes them."""
