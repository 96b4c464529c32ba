"""Finding subjects in a small copy of a picture, and looking closely at each."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.core.limits import check_limit
from pose_pipeline.detectors.heatmaps import centre_of_mass, highest_cells
from pose_pipeline.detectors.learned.body import Body, Placement
from pose_pipeline.detectors.learned.head import Pass, Weights
from pose_pipeline.detectors.learned.maps import (
    CLOSE_UP_STRIDE,
    FINDER_LENGTH_PX,
    FINDER_STRIDE,
    finder_gains,
    log_probabilities,
)
from pose_pipeline.detectors.learned.model import LearnedModel
from pose_pipeline.detectors.learned.views import Complexes, Picture, View, as_complex
from pose_pipeline.detectors.runtime import open_session

PEAK_RADIUS_CELLS = 2
FAINTEST_HINT = 0.04
FAINTEST_PRESENCE = 0.1
SURE_PRESENCE = 0.7
MOST_SUBJECTS = 100
MOST_FALSE_HINTS = 6
SAME_SUBJECT_LENGTHS = 0.22
LOOKS_PER_SUBJECT = 3
LARGEST_OVERVIEW_PIXELS = 4096**2


@dataclass(frozen=True)
class Look:
    """What one close-up shows."""

    view: View
    scores: Floats
    """(K, rows, columns) log probability of each keypoint in each cell."""
    presence: float
    """The probability that a subject is framed in it."""
    pose: Complexes
    """(K,) each keypoint's likeliest place in the image, whether or not it is to be seen."""
    confidence: Floats
    """(K,) the probability that the keypoint is to be seen near that place."""
    placement: Placement

    @property
    def merit(self) -> float:
        return self.presence * float(self.confidence.mean())


class Looker:
    def __init__(self, model: LearnedModel, body: Body) -> None:
        self.model, self.body = model, body
        self._backbone = open_session(model.backbone, threads=1)

    def picture(self, image: Image) -> Picture:
        return Picture(image, grey=self.model.channels == 1)

    def hints(self, picture: Picture) -> list[Placement]:
        """Where the finder suspects subjects, likeliest first. Each scale it searches covers a factor of 2 in size."""
        smallest, largest = np.log2(self.body.size_range)
        count = max(int(np.ceil(largest - smallest)), 1)
        scales = 2 ** ((smallest + largest) / 2 + np.arange(count) - (count - 1) / 2)
        found = [hint for scale in scales for hint in self._hints_at(picture, scale)]
        return [placement for _, placement in sorted(found, key=lambda hint: -hint[0])]

    def search(self, picture: Picture, hints: list[Placement], known: Iterable[Look] = ()) -> list[Look]:
        """The `known` subjects and any more at the `hints`, best first. A better look replaces a known one."""
        looks, false_hints = list(known), 0
        for hint in hints[:MOST_SUBJECTS]:
            if any(look.presence > SURE_PRESENCE and self._explains(look, hint) for look in looks):
                continue
            look = self.settle(picture, hint, at_least=2)
            if self.body.turns and look.presence < SURE_PRESENCE:  # from afar, head and tail look alike
                turned = self.settle(picture, Placement(hint.centre, -hint.gain), at_least=2)
                look = max(look, turned, key=lambda look: look.merit)
            looks = self.distinct([*looks, look])
            false_hints += look.presence < FAINTEST_PRESENCE
            if false_hints == MOST_FALSE_HINTS:
                break
        return looks

    def settle(self, picture: Picture, placement: Placement, at_least: int = 1) -> Look:
        """Look at `placement`, and again where that shows the subject to be, until the subject is well framed."""
        for done in range(1, LOOKS_PER_SUBJECT + 1):
            look = self._look(picture, placement)
            turned_or_scaled = abs(np.log(look.placement.gain / placement.gain))
            framed = self.body.apart(look.placement, placement) < 0.07 and turned_or_scaled < 0.25
            if (framed and done >= at_least) or look.presence < FAINTEST_PRESENCE / 10:
                break
            placement = look.placement
        return look

    def distinct(self, looks: Iterable[Look]) -> list[Look]:
        """The best look at each subject, best first, without those that show none."""
        kept: list[Look] = []
        for look in sorted(looks, key=lambda look: -look.merit):
            if look.presence >= FAINTEST_PRESENCE and not any(self.same(look, other) for other in kept):
                kept.append(look)
        return kept

    def same(self, one: Look, other: Look) -> bool:
        return self.body.apart(one.placement, other.placement) < SAME_SUBJECT_LENGTHS

    def _explains(self, look: Look, hint: Placement) -> bool:
        same_heading = (look.placement.gain / hint.gain).real > 0
        return same_heading and self.body.apart(look.placement, hint) < SAME_SUBJECT_LENGTHS

    def _look(self, picture: Picture, placement: Placement) -> Look:
        view = self.body.view(placement)
        maps = self._maps(self.model.close_up, picture.crop(view, self.body.close_up, self.model.channels))
        scores = log_probabilities(maps)[0]
        chances = np.exp(scores)
        cells, mass = centre_of_mass(chances, np.arange(len(scores)), highest_cells(scores), PEAK_RADIUS_CELLS)
        pose, confidence = view.to_image(as_complex(cells[:-1]) * CLOSE_UP_STRIDE), mass[:-1]
        found = self.body.place(pose, confidence, before=placement.gain)
        return Look(view, scores[:-1], float(chances[-1].sum()), pose, confidence, self.body.plausible(found))

    def _hints_at(self, picture: Picture, scale: float) -> list[tuple[float, Placement]]:
        step = scale * self.body.length_px / FINDER_LENGTH_PX
        rows, columns = (int(np.ceil(side / step / 16)) * 16 for side in picture.shape)
        source = f"a {picture.shape[1]} × {picture.shape[0]} image, searched for subjects of {step * FINDER_LENGTH_PX:.0f} px"
        check_limit(source, "pixels", rows * columns, LARGEST_OVERVIEW_PIXELS)
        view = View(0, step)
        maps = self._maps(self.model.finder, picture.crop(view, (rows, columns), self.model.channels))[0]
        chance: Any = np.exp(-np.logaddexp(0, -maps[..., 0]))
        y, x = np.nonzero((chance > FAINTEST_HINT) & (chance == cv2.dilate(chance, np.ones((3, 3), np.uint8))))
        cells, _ = centre_of_mass(chance[None], np.zeros_like(x), np.stack([x, y], axis=1), radius=1)
        centres, gains = view.to_image(as_complex(cells) * FINDER_STRIDE), finder_gains(maps[y, x]) * scale
        placements = map(Placement, centres, gains if self.body.turns else abs(gains))
        return list(zip(chance[y, x], placements, strict=True))

    def _maps(self, head: Weights, crop: Image) -> Floats:
        return Pass(head, self._backbone.run(None, {"image": crop[None]})).maps
