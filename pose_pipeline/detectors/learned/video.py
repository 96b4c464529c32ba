"""Following subjects from frame to frame, so that the finder searches the whole picture only now and then."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.flow import FlowFields, FlowSource
from pose_pipeline.detectors.crops.body import Placement
from pose_pipeline.detectors.crops.views import Picture, as_complex, as_pairs
from pose_pipeline.detectors.learned.estimator import SURE_PRESENCE, Estimate, Estimator
from pose_pipeline.detectors.learned.finder import Peak

SEARCH_EVERY = 10


def estimate_video(
    estimator: Estimator, images: Iterable[Image], flow: FlowSource, threads: int = 1
) -> Iterator[list[Estimate]]:
    """Yield the estimates of every frame's subjects.

    The first frame is searched, then every tenth, and any in which a subject is lost. A newly found subject is also
    followed back towards the previous search, so it has poses from the frame in which it enters.
    """
    start = 0
    before: list[Estimate] = []
    with ThreadPoolExecutor(threads) as pool:
        for run, last_peaks in _runs(estimator, iter(images)):
            fields = flow.window(max(start - 1, 0), start + len(run))
            frames: list[list[Estimate]] = []
            for frame, picture in enumerate(run, start):
                propagate = partial(_propagate, estimator, picture, fields, frame)
                estimates = estimator.distinct((pool.map if min(threads, len(before)) > 1 else map)(propagate, before))
                if picture is run[-1] or _sure(estimates) < _sure(before):
                    peaks = last_peaks if picture is run[-1] else estimator.peaks(picture)
                    followed = [estimator.supported(estimate, peaks) for estimate in estimates]
                    estimates = estimator.search(picture, peaks, followed)
                    for estimate in estimates:
                        if not any(estimate is other for other in followed):
                            _propagate_back(estimator, estimate, run, frames)
                frames.append(before := estimates)
            yield from frames
            start += len(run)


def _runs(estimator: Estimator, images: Iterator[Image]) -> Iterator[tuple[list[Picture], list[Peak]]]:
    """Yield the frames up to each search, with the last one's peaks. Another thread prepares the next run."""

    def read(count: int) -> tuple[list[Picture], list[Peak]]:
        run = [estimator.picture(image) for image in islice(images, count)]
        return run, estimator.peaks(run[-1]) if run else []

    with ThreadPoolExecutor(1) as reader:
        ready = read(1)
        while ready[0]:
            upcoming = reader.submit(read, SEARCH_EVERY)
            yield ready
            ready = upcoming.result()


def _sure(estimates: list[Estimate]) -> int:
    return sum(estimate.presence > SURE_PRESENCE for estimate in estimates)


def _propagate(estimator: Estimator, picture: Picture, fields: FlowFields, frame: int, last: Estimate) -> Estimate:
    """Estimate a subject of the previous frame again, at the place to which the flow has carried it."""
    motion = np.nan_to_num(as_complex(fields.sample(frame - 1, as_pairs(last.pose))))
    weights = estimator.body.steadiness * last.confidence + 1e-9
    carried = Placement(last.placement.centre + complex(weights @ motion / weights.sum()), last.placement.gain)
    return estimator.refine(picture, carried, last.support)


def _propagate_back(
    estimator: Estimator, estimate: Estimate, pictures: list[Picture], frames: list[list[Estimate]]
) -> None:
    """Add the subject to the earlier `frames`, as far back as it is visible and has no better estimate."""
    for frame in reversed(range(len(frames))):
        estimate = estimator.refine(pictures[frame], estimate.placement, estimate.support)
        frames[frame] = estimator.distinct([*frames[frame], estimate])
        if not any(estimate is kept for kept in frames[frame]):
            return
