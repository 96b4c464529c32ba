"""Keeping subjects in view through a video, so that the whole frame is searched only now and then."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.flow import FlowFields, FlowSource
from pose_pipeline.detectors.learned.body import Placement
from pose_pipeline.detectors.learned.looking import SURE_PRESENCE, Look, Looker
from pose_pipeline.detectors.learned.views import Picture, as_complex, as_pairs

SEARCH_EVERY = 10


def follow(looker: Looker, images: Iterable[Image], flow: FlowSource) -> Iterator[list[Look]]:
    """The looks at every frame's subjects.

    The first frame is searched, then every tenth, and any in which a subject is lost. Whoever a search finds is also
    followed back towards the search before, so a subject has poses from the frame in which it enters.
    """
    pictures = map(looker.picture, images)
    start, before = 0, []
    with ThreadPoolExecutor(1) as finder:
        while run := list(islice(pictures, SEARCH_EVERY if start else 1)):
            hints = finder.submit(looker.hints, run[-1])
            fields = flow.window(max(start - 1, 0), start + len(run))
            frames: list[list[Look]] = []
            for frame, picture in enumerate(run, start):
                places = (_carried(looker, look, fields, frame - 1) for look in before)
                looks = looker.distinct(looker.settle(picture, place) for place in places)
                last = picture is run[-1]
                if last or _sure(looks) < _sure(before):
                    followed = looks
                    looks = looker.search(picture, hints.result() if last else looker.hints(picture), followed)
                    for look in looks:
                        if not any(look is other for other in followed):
                            _follow_back(looker, look, run, frames)
                frames.append(before := looks)
            yield from frames
            start += len(run)


def _sure(looks: list[Look]) -> int:
    return sum(look.presence > SURE_PRESENCE for look in looks)


def _carried(looker: Looker, look: Look, fields: FlowFields, frame: int) -> Placement:
    """Where the flow takes a subject in the next frame."""
    motion = np.nan_to_num(as_complex(fields.sample(frame, as_pairs(look.pose))))
    weights = looker.body.steadiness * look.confidence + 1e-9
    return Placement(look.placement.centre + complex(weights @ motion / weights.sum()), look.placement.gain)


def _follow_back(looker: Looker, look: Look, pictures: list[Picture], frames: list[list[Look]]) -> None:
    """Add the subject to the earlier `frames`, as far back as it is to be seen and is not seen better already."""
    for frame in reversed(range(len(frames))):
        look = looker.settle(pictures[frame], look.placement)
        frames[frame] = looker.distinct([*frames[frame], look])
        if not any(look is kept for kept in frames[frame]):
            return
