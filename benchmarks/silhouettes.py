"""The silhouette detector on real and rendered recordings, with no labels and no settings.

python -m benchmarks.silhouettes [real] [trained] [rendered] [speed]
"""

import shutil
import sys
from functools import partial

import numpy as np

from benchmarks.common import command, new_study, print_table, seconds
from benchmarks.speed.inputs import FPS, open_field
from testbed.paths import OUT
from testbed.silhouettes import figures
from testbed.silhouettes.rendered import NUISANCES, Rig

SEEDS = (11, 12, 13)
RIGS = {
    "no nuisance": {},
    **{name: {"nuisances": (name,)} for name in NUISANCES},
    "all but rest, together": {"nuisances": NUISANCES[1:]},
    "a white mouse, with a shadow": {"shades": (235,), "floor": 120, "nuisances": ("shadow",)},
    "two mice": {"shades": (45, 45)},
    "four mice": {"shades": (45,) * 4},
    "a black and a white mouse": {"shades": (35, 235), "floor": 130},
}


def fresh(name):
    shutil.rmtree(study := OUT / "studies" / "silhouettes" / name, ignore_errors=True)
    return study


def real():
    cases = {
        "open-field stills": figures.open_field_stills,
        "open-field video": figures.open_field_video,
        **{f"flies, {name}": partial(figures.flies, name=name) for name in figures.FLIES},
        "zebrafish": figures.zebrafish,
        "home cage": figures.home_cage,
    }
    rows = ((name, *figure) for name, case in cases.items() for figure in case(fresh(name)).items())
    print_table("Real recordings", ["recording", "figure", "value"], ((a, b, float(c)) for a, b, c in rows))


def trained():
    """A detector that learns the home cage from its silhouettes, with no labels."""
    outlined = figures.home_cage(study := fresh("home cage"))
    took = seconds(lambda: command("train", study, "--from-poses", "--out", study / "mice.model"))
    learned = figures.home_cage(fresh("home cage, trained"), study / "mice.model")
    rows = ((figure, float(outlined[figure]), float(learned[figure])) for figure in outlined)
    print_table(f"The home cage, after {took:.0f} s of training", ["figure", "silhouette", "trained"], rows)


def rendered():
    def row(name, options):
        runs = [figures.rendered(fresh(f"{name} {seed}"), Rig(seed, **options)) for seed in SEEDS]
        return name, *(" / ".join(f"{run[figure]:.4g}" for run in runs) for figure in runs[0])

    header = ["clip", "tracks", "switches", "% of the true distance", "% of noses within 10 px"]
    print_table(f"Rendered clips, {len(SEEDS)} walks each", header, (row(*each) for each in RIGS.items()))


def speed():
    def run():
        study = new_study("silhouette-speed", {"mouse.mp4": open_field(600) / "mouse.mp4"}, SETTINGS)
        return seconds(lambda: command("run", "--study", study))

    print_table("`run` on 10 minutes of the open field", ["frames/s"], [[600 * FPS / np.median([run(), run(), run()])]])


SETTINGS = {"detector": {"model": "silhouette"}}

if __name__ == "__main__":
    for part in sys.argv[1:] or ("real", "trained", "rendered", "speed"):
        {"real": real, "trained": trained, "rendered": rendered, "speed": speed}[part]()
