import argparse
from importlib import import_module

PARTS = ("peers", "lengths")

parser = argparse.ArgumentParser()
parser.add_argument("--only", choices=PARTS)
only = parser.parse_args().only
for part in [only] if only else PARTS:
    import_module(f"benchmarks.formats.{part}").main()
