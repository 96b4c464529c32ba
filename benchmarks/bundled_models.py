"""Remake the models that ship with the package, by `pose-pipeline train --method parts`.

python -m benchmarks.bundled_models [upper-body|demo-mice]
"""

import json
import shutil
import sys
from pathlib import Path

from benchmarks.common import command, print_table
from benchmarks.papers.trainer import train_parts
from benchmarks.part_model import JOINTS, STILLS, predict_test_images
from pose_pipeline.demo.study import render_clip
from pose_pipeline.detectors.options import BUNDLED
from testbed.paths import OUT

WORK = OUT / "bundled"


def upper_body(model: Path) -> None:
    """Buffy's labels name the image's sides. Someone who faces the camera has them the other way round."""
    buffy = STILLS[0]
    labels = json.loads((buffy.folder / "train.json").read_text())
    (person,) = labels["categories"]
    other = {"left": "right_", "right": "left_", "": ""}
    person["keypoints"] = [other[side] + joint for side, _, joint in (n.rpartition("_") for n in person["keypoints"])]
    for image in labels["images"]:
        image["file_name"] = str(buffy.folder / image["file_name"])
    (WORK / "upper-body.json").write_text(json.dumps(labels))
    train_parts(WORK / "upper-body.json", model)
    pck = predict_test_images(model, buffy, swap_sides=True).pck
    print_table("upper-body on Buffy's test images", ["PCK", *JOINTS], [pck])


def demo_mice(model: Path) -> None:
    """Other mice on other floors than the demo's."""
    for seed in range(100, 112):
        render_clip(WORK / "mice" / f"{seed}.mp4", seed, frames=8, size=(320, 240), speed_px=20, predicted=False)
    print(command("train", WORK / "mice", "--method", "parts", "--out", model))


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    for name, make in {"upper-body": upper_body, "demo-mice": demo_mice}.items():
        if name in (sys.argv[1:] or [name]):
            make(WORK / f"{name}.model")
            shutil.copy(WORK / f"{name}.model", BUNDLED)
