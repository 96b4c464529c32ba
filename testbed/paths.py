"""Where the public data is, and where results and slow preparation are kept."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
DATA = Path(os.environ.get("POSE_PIPELINE_DATA", CHECKOUT.parent / "shared" / "data")).resolve()
OUT = CHECKOUT / "benchmarks" / "out"
