"""Box NMS against single-frame Pose-NMS on the Buffy stills (the Pose-NMS paper's Figure 2)."""

import numpy as np

from benchmarks.common import print_table
from benchmarks.papers.merging import DETECTION_HEADER, STILL_METHODS, curves, judge, percent
from benchmarks.papers.people import buffy
from benchmarks.papers.plots import Panel, plot

RECALLS = (0.7, 0.8, 0.9)
PARTS = ("head", "neck", "shoulder", "elbow", "wrist", "hip")


def main(split: str) -> None:
    stills = buffy(split)
    judged = judge(STILL_METHODS, [stills])
    rows, by_part = [], {}
    for name, each in judged.items():
        tight, loose = (stills.correct(each.points, each.truth, alpha) for alpha in (0.1, 0.2))
        precisions = (percent(each.detection.curve.precision_at(recall)) for recall in RECALLS)
        rows.append([name, percent(np.nanmean(tight)), percent(np.nanmean(loose)), *precisions, *each.columns])
        by_part[name] = PARTS, [percent(np.nanmean(loose[:, stills.columns(part)])) for part in PARTS]
    header = ["method", "PCK 0.1", "PCK 0.2", *(f"precision at recall {recall}" for recall in RECALLS)]
    print_table(f"Buffy stills (PCK on the {len(tight)} people that both detect)", [*header, *DETECTION_HEADER], rows)
    plot("buffy", curves("Buffy: detection", judged), Panel("Buffy: pose", "", "PCK, α = 0.2", by_part))
