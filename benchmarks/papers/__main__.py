"""Print the tables of docs/papers.md, and draw their plots."""

import argparse
import shutil
from importlib import import_module

from benchmarks.papers.cache import CACHE

EXPERIMENTS = ("stills", "video", "cascades", "limbs", "trainer")

parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS, help="run just these")
parser.add_argument("--split", choices=("test", "train"), default="test", help="tune on `train`, never on `test`")
parser.add_argument("--fresh", action="store_true", help="detect again, as is needed after a change to a detector")
arguments = parser.parse_args()
if arguments.fresh:
    shutil.rmtree(CACHE, ignore_errors=True)
for name in arguments.only:
    experiment = import_module(f"benchmarks.papers.{name}")
    if name != "trainer":
        experiment.main(arguments.split)
    elif arguments.split == "test":
        experiment.main()
