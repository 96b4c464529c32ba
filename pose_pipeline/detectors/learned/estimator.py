"""Looking closely at each place where a subject may be."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.detectors.crops.body import Body, Placement
from pose_pipeline.detectors.crops.views import Complexes, Picture, View, as_complex
from pose_pipeline.detectors.learned.finder import Finder, Hint
from pose_pipeline.detectors.learned.head import Pass
from pose_pipeline.detectors.learned.maps import CLOSE_UP_STRIDE, log_probabilities
from pose_pipeline.detectors.learned.model import LearnedModel
from pose_pipeline.detectors.networks.heatmaps import centre_of_mass, highest_cells
from pose_pipeline.detectors.networks.runtime import open_session

PEAK_RADIUS_CELLS = 2
FAINTEST_HINT = 0.05
EVEN_HINT = 0.35  # a hint of this strength speaks neither for a subject nor against
FAINTEST_BELIEF = 0.25
SURE_PRESENCE = 0.7
MOST_SUBJECTS = 100
MOST_FALSE_HINTS = 6
SAME_SUBJECT_LENGTHS = 0.22
LOOKS_PER_SUBJECT = 3


@dataclass(frozen=True)
class Look:
    """What one close-up shows."""

    view: View
    scores: Floats
    """(K, rows, columns) log probability of each keypoint in each cell."""
    pose: Complexes
    """(K,) each keypoint's likeliest place in the image, whether or not it is to be seen."""
    confidence: Floats
    """(K,) the probability that the keypoint is to be seen near that place."""
    placement: Placement
    presence: float
    """The close-up's probability that a subject is framed in it."""
    support: float
    """The strength of the finder's last hint at this subject."""

    @cached_property
    def belief(self) -> float:
        """That it is a subject, by both heads. They err on different things, and the close-up is the more cocksure."""
        from_afar = _log_odds(max(self.support, FAINTEST_HINT)) - _log_odds(EVEN_HINT)
        return 1 / (1 + math.exp(-from_afar - _log_odds(self.presence) / 2))

    @cached_property
    def merit(self) -> float:
        return self.belief * float(self.confidence.mean())


class Looker:
    def __init__(self, model: LearnedModel, body: Body) -> None:
        self.model, self.body = model, body
        self._backbone = open_session(model.backbone, threads=1)
        self._finder = Finder(self._backbone, model.finder, body, model.channels)

    def picture(self, image: Image) -> Picture:
        picture = Picture(image, grey=self.model.channels == 1)
        picture.forget_finer_than(self.body.finest_step_px)
        return picture

    def hints(self, picture: Picture) -> list[Hint]:
        return self._finder.hints(picture, FAINTEST_HINT)[:MOST_SUBJECTS]

    def supported(self, look: Look, hints: list[Hint]) -> Look:
        """The look, with the strongest of the `hints` that are at its subject."""
        near = (hint.strength for hint in hints if self.same(look.placement, hint.placement))
        return replace(look, support=max(near, default=0))

    def search(self, picture: Picture, hints: list[Hint], known: Iterable[Look] = ()) -> list[Look]:
        """The `known` subjects and any more at the `hints`, best first. A better look replaces a known one."""
        looks, false_hints = self.distinct(known), 0
        for hint in hints:
            place = hint.placement
            if any(self._explains(look, place) for look in looks):
                continue
            look = self.settle(picture, place, hint.strength, at_least=2)
            if self.body.turns and look.presence < SURE_PRESENCE:  # from afar, head and tail look alike
                turned = self.settle(picture, Placement(place.centre, -place.gain), hint.strength, at_least=2)
                look = max(look, turned, key=lambda look: look.merit)
            looks = self.distinct([*looks, look])
            false_hints += look.belief < FAINTEST_BELIEF
            if false_hints == MOST_FALSE_HINTS:
                break
        return looks

    def settle(self, picture: Picture, placement: Placement, support: float, at_least: int = 1) -> Look:
        """Look at `placement`, and again where that shows the subject to be, until the subject is well framed."""
        for done in range(1, LOOKS_PER_SUBJECT + 1):
            look = self._look(picture, placement, support)
            turned_or_scaled = abs(np.log(look.placement.gain / placement.gain))
            framed = self.body.apart(look.placement, placement) < 0.07 and turned_or_scaled < 0.25
            if (framed and done >= at_least) or look.belief < FAINTEST_BELIEF / 5:
                break
            placement = look.placement
        return look

    def distinct(self, looks: Iterable[Look]) -> list[Look]:
        """The best look at each subject, best first, without those that show none."""
        kept: list[Look] = []
        for look in sorted(looks, key=lambda look: -look.merit):
            if look.belief >= FAINTEST_BELIEF and not any(self.same(look.placement, other.placement) for other in kept):
                kept.append(look)
        return kept

    def same(self, one: Placement, other: Placement) -> bool:
        return self.body.apart(one, other) < SAME_SUBJECT_LENGTHS

    def _explains(self, look: Look, hinted: Placement) -> bool:
        same_heading = (look.placement.gain / hinted.gain).real > 0
        return look.presence > SURE_PRESENCE and same_heading and self.same(look.placement, hinted)

    def _look(self, picture: Picture, placement: Placement, support: float) -> Look:
        view = self.body.view(placement)
        scores = self._scores(picture, view)
        if self.body.symmetric and not self.body.turns:
            # Seen from the side, limbs hide each other, and a second opinion from the mirror image is worth its time.
            mirror = View(view.to_image(self.body.close_up[1] - CLOSE_UP_STRIDE), 0, -view.step)
            second = self._scores(picture, mirror)[[*self.model.skeleton.mirrored, -1], :, ::-1]
            scores = np.logaddexp(scores, second) - math.log(2)
        chances = np.exp(scores)
        cells, mass = centre_of_mass(chances, np.arange(len(scores)), highest_cells(scores), PEAK_RADIUS_CELLS)
        pose, confidence = view.to_image(as_complex(cells[:-1]) * CLOSE_UP_STRIDE), mass[:-1]
        found = self.body.plausible(self.body.place(pose, confidence, before=placement.gain))
        return Look(view, scores[:-1], pose, confidence, found, float(chances[-1].sum()), support)

    def _scores(self, picture: Picture, view: View) -> Floats:
        crop = picture.crop(view, self.body.close_up, self.model.channels)
        return log_probabilities(Pass(self.model.close_up, self._backbone.run(None, {"image": crop[None]})).maps)[0]


def _log_odds(probability: float) -> float:
    held = min(max(probability, 1e-4), 1 - 1e-3)
    return math.log(held / (1 - held))
