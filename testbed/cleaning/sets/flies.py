"""The two fly clips of docs/tracking.md (Pereira et al. 2022), whose figures there may not get worse by a tenth.

Their references are another network's output with checked identities, and they keep that page's tolerance of 20 px.
"""

from collections.abc import Sequence
from functools import cache, partial

from pose_pipeline.algorithms.accuracy.pairs import from_dense
from pose_pipeline.algorithms.accuracy.tracks import WRONG_PX, track_errors
from testbed import cases
from testbed.cleaning.clip import Clip, DataSet, Figures, Tracks, Truth
from testbed.measures import given_identities
from testbed.paths import DATA


@cache
def clips(name: str) -> list[Clip]:
    case = cases.animals(DATA, name)
    given = Tracks(*(cases.dense(case.truth, each) for each in given_identities(case.detections, case.truth)))
    truth = Truth(cases.dense(case.truth), WRONG_PX)
    return [Clip(name, case.detections, case.skeleton, case.fps, given, truth, case.video)]


def figures(clips: Sequence[Clip], results: Sequence[Tracks]) -> Figures:
    """The documented figures count every point of the reference, whether or not the input gives it."""
    assert clips[0].truth is not None
    errors = track_errors(results[0].as_candidates(), from_dense(clips[0].truth.points))
    return {"docs velocity px": errors.velocity_px, "docs wrong %": 100 * errors.wrong, "docs mean px": errors.mean_px}


SETS = [DataSet(f"flies-{name}", partial(clips, name), figures) for name in ("courtship", "pair-clip")]
