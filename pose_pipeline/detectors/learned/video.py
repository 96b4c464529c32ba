"""Keeping subjects in view through a video, so that the whole frame is searched only now and then."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.flow import FlowFields, FlowSource
from pose_pipeline.detectors.crops.body import Placement
from pose_pipeline.detectors.crops.views import Picture, as_complex, as_pairs
from pose_pipeline.detectors.learned.estimator import SURE_PRESENCE, Look, Looker
from pose_pipeline.detectors.learned.finder import Hint

SEARCH_EVERY = 10


def follow(looker: Looker, images: Iterable[Image], flow: FlowSource, threads: int = 1) -> Iterator[list[Look]]:
    """The looks at every frame's subjects.

    The first frame is searched, then every tenth, and any in which a subject is lost. Whoever a search finds is also
    followed back towards the search before, so a subject has poses from the frame in which it enters.
    """
    start = 0
    before: list[Look] = []
    with ThreadPoolExecutor(threads) as pool:
        for run, last_hints in _runs(looker, iter(images)):
            fields = flow.window(max(start - 1, 0), start + len(run))
            frames: list[list[Look]] = []
            for frame, picture in enumerate(run, start):
                look_again = partial(_look_again, looker, picture, fields, frame)
                looks = looker.distinct((pool.map if min(threads, len(before)) > 1 else map)(look_again, before))
                if picture is run[-1] or _sure(looks) < _sure(before):
                    hints = last_hints if picture is run[-1] else looker.hints(picture)
                    followed = [looker.supported(look, hints) for look in looks]
                    looks = looker.search(picture, hints, followed)
                    for look in looks:
                        if not any(look is other for other in followed):
                            _follow_back(looker, look, run, frames)
                frames.append(before := looks)
            yield from frames
            start += len(run)


def _runs(looker: Looker, images: Iterator[Image]) -> Iterator[tuple[list[Picture], list[Hint]]]:
    """The frames from search to search, with the hints for the last. Another thread prepares the next run."""

    def read(count: int) -> tuple[list[Picture], list[Hint]]:
        run = [looker.picture(image) for image in islice(images, count)]
        return run, looker.hints(run[-1]) if run else []

    with ThreadPoolExecutor(1) as reader:
        ready = read(1)
        while ready[0]:
            upcoming = reader.submit(read, SEARCH_EVERY)
            yield ready
            ready = upcoming.result()


def _sure(looks: list[Look]) -> int:
    return sum(look.presence > SURE_PRESENCE for look in looks)


def _look_again(looker: Looker, picture: Picture, fields: FlowFields, frame: int, last: Look) -> Look:
    """Look for a subject of the frame before where the flow has taken it."""
    motion = np.nan_to_num(as_complex(fields.sample(frame - 1, as_pairs(last.pose))))
    weights = looker.body.steadiness * last.confidence + 1e-9
    carried = Placement(last.placement.centre + complex(weights @ motion / weights.sum()), last.placement.gain)
    return looker.settle(picture, carried, last.support)


def _follow_back(looker: Looker, look: Look, pictures: list[Picture], frames: list[list[Look]]) -> None:
    """Add the subject to the earlier `frames`, as far back as it is to be seen and is not seen better already."""
    for frame in reversed(range(len(frames))):
        look = looker.settle(pictures[frame], look.placement, look.support)
        frames[frame] = looker.distinct([*frames[frame], look])
        if not any(look is kept for kept in frames[frame]):
            return
