"""The tutorial's commands, run as they stand on the page."""

import csv
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"


def figures(table):
    return [float(number) for number in re.findall(r"(?<= )-?\d[\d.]*", table)]


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    as_shell = {
        "sh": lambda code: code,
        "yaml": lambda code: f"printf %s {shlex.quote(code)} >> pose.yaml",
        "python": lambda code: f"python -c {shlex.quote(code)}",
    }
    script = "\n".join(as_shell[kind](code) for kind, code in blocks if kind in as_shell)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "note:" not in done.stderr

    shown = dict(blocks)
    assert (tmp_path / "experiment" / "genotypes.csv").read_text().startswith(shown["csv"])
    printed = re.search(r"genotype +mice.*\n-.*\nmutant.*\nwild type.*\n", done.stdout)[0]
    summary, test = (code for kind, code in blocks if kind == "text")
    assert figures(printed) == approx(figures(summary), abs=0.5)
    assert figures(re.search(r"Welch's t test.*", done.stdout)[0]) == approx(figures(test), rel=0.2, abs=0.002)

    study = tmp_path / "open-field"
    with (study / "centre.csv").open() as file:
        mice = sorted(csv.DictReader(file), key=lambda mouse: float(mouse["time_s"]))
    assert [mouse["genotype"] for mouse in mice] == ["mutant"] * 4 + ["wild type"] * 4
    for named in re.findall(r"`(report/[^`]*)`", PAGE.read_text(encoding="utf-8")):
        assert (study / named).exists()
    assert len(list(study.glob("report/videos/*.mp4"))) == 8
