"""How long a user waits for the quick commands, from an environment that `pip` has just made."""

import shutil
import subprocess
import sys

from benchmarks.speed.cost import cost_of
from benchmarks.speed.goals import amount, at_most
from testbed.paths import CHECKOUT, OUT

QUERY = "SELECT path, track, distance_px FROM track_metrics JOIN clips USING (clip)"


def commands():
    shutil.rmtree(folder := OUT / "fresh", ignore_errors=True)
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python, program, study = folder / "bin/python", folder / "bin/pose-pipeline", folder / "demo"
    subprocess.run([python, "-m", "pip", "install", "--quiet", CHECKOUT], check=True)

    def quickest(*line: object) -> float:
        return min(cost_of(*line).seconds for _ in range(5))

    demo = cost_of(program, "demo", study).seconds
    bare, duckdb = (quickest(python, "-c", code) for code in ("", "import duckdb; duckdb.sql('SELECT 1').show()"))
    yield at_most("`--help`", "", f"Python's start: {amount(bare, 's')}", quickest(program, "--help"), 0.3, "s")
    query = quickest(program, "sql", QUERY, "--study", study)
    yield at_most("`sql` on the demo", "", f"DuckDB's start: {amount(duckdb, 's')}", query, 0.8, "s")
    yield at_most("`demo` on a fresh install, compilation included", "", "", demo, 45, "s")
    shutil.rmtree(folder)
