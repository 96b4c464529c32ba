"""Estimating a subject's pose from a close-up at each of the finder's peaks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.detectors.crops.body import Body, Placement
from pose_pipeline.detectors.crops.views import Complexes, Picture, View, as_complex
from pose_pipeline.detectors.learned.finder import Finder, Peak
from pose_pipeline.detectors.learned.head import ForwardPass
from pose_pipeline.detectors.learned.maps import CLOSE_UP_STRIDE, log_probabilities
from pose_pipeline.detectors.learned.model import LearnedModel
from pose_pipeline.detectors.networks.heatmaps import centre_of_mass, highest_cells
from pose_pipeline.detectors.networks.runtime import open_session

PEAK_RADIUS_CELLS = 2
MIN_PEAK = 0.05
NEUTRAL_PEAK = 0.35  # A peak of this strength is no evidence for or against a subject.
MIN_BELIEF = 0.25  # An estimate that is less likely than this to be a subject is dropped.
SURE_PRESENCE = 0.7
MOST_SUBJECTS = 100
MAX_FALSE_PEAKS = 6  # A search stops after this many peaks that turn out to be no subject.
SAME_SUBJECT_LENGTHS = 0.22  # Centres within this many body lengths are of one subject.
MAX_REFINEMENTS = 3


@dataclass(frozen=True)
class Estimate:
    """The pose estimated from one close-up."""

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
    """The strength of the finder's latest peak at this subject."""

    @cached_property
    def belief(self) -> float:
        """The probability of a subject, from both heads. The close-up's log odds are halved, as it is overconfident."""
        from_afar = _log_odds(max(self.support, MIN_PEAK)) - _log_odds(NEUTRAL_PEAK)
        return 1 / (1 + math.exp(-from_afar - _log_odds(self.presence) / 2))

    @cached_property
    def quality(self) -> float:
        return self.belief * float(self.confidence.mean())


class Estimator:
    def __init__(self, model: LearnedModel, body: Body) -> None:
        self.model, self.body = model, body
        self._backbone = open_session(model.backbone, threads=1)
        self._finder = Finder(self._backbone, model.finder, body, model.channels)

    def picture(self, image: Image) -> Picture:
        picture = Picture(image, grey=self.model.channels == 1)
        picture.forget_finer_than(self.body.finest_step_px)
        return picture

    def peaks(self, picture: Picture) -> list[Peak]:
        return self._finder.peaks(picture, MIN_PEAK)[:MOST_SUBJECTS]

    def supported(self, estimate: Estimate, peaks: list[Peak]) -> Estimate:
        """Return the estimate with its `support` set to the strongest of the `peaks` at its subject."""
        near = (peak.strength for peak in peaks if self.same(estimate.placement, peak.placement))
        return replace(estimate, support=max(near, default=0))

    def search(self, picture: Picture, peaks: list[Peak], known: Iterable[Estimate] = ()) -> list[Estimate]:
        """Return the `known` subjects and any more at the `peaks`, best first. A better estimate replaces another."""
        estimates, false_peaks = self.distinct(known), 0
        for peak in peaks:
            place = peak.placement
            if any(self._explains(estimate, place) for estimate in estimates):
                continue
            estimate = self.refine(picture, place, peak.strength, at_least=2)
            if self.body.turns and estimate.presence < SURE_PRESENCE:  # The finder can confuse head and tail.
                turned = self.refine(picture, Placement(place.centre, -place.gain), peak.strength, at_least=2)
                estimate = max(estimate, turned, key=lambda estimate: estimate.quality)
            estimates = self.distinct([*estimates, estimate])
            false_peaks += estimate.belief < MIN_BELIEF
            if false_peaks == MAX_FALSE_PEAKS:
                break
        return estimates

    def refine(self, picture: Picture, placement: Placement, support: float, at_least: int = 1) -> Estimate:
        """Estimate the pose at `placement`, and crop again around the result until the subject is well framed."""
        for done in range(1, MAX_REFINEMENTS + 1):
            estimate = self._estimate(picture, placement, support)
            turned_or_scaled = abs(np.log(estimate.placement.gain / placement.gain))
            framed = self.body.apart(estimate.placement, placement) < 0.07 and turned_or_scaled < 0.25
            if (framed and done >= at_least) or estimate.belief < MIN_BELIEF / 5:
                break
            placement = estimate.placement
        return estimate

    def distinct(self, estimates: Iterable[Estimate]) -> list[Estimate]:
        """Keep the best estimate of each subject, best first, and drop those that show no subject."""
        kept: list[Estimate] = []
        for estimate in sorted(estimates, key=lambda estimate: -estimate.quality):
            duplicates = (self.same(estimate.placement, other.placement) for other in kept)
            if estimate.belief >= MIN_BELIEF and not any(duplicates):
                kept.append(estimate)
        return kept

    def same(self, one: Placement, other: Placement) -> bool:
        return self.body.apart(one, other) < SAME_SUBJECT_LENGTHS

    def _explains(self, estimate: Estimate, peak: Placement) -> bool:
        same_heading = (estimate.placement.gain / peak.gain).real > 0
        return estimate.presence > SURE_PRESENCE and same_heading and self.same(estimate.placement, peak)

    def _estimate(self, picture: Picture, placement: Placement, support: float) -> Estimate:
        view = self.body.view(placement)
        scores = self._scores(picture, view)
        if self.body.symmetric and not self.body.turns:
            # Seen from the side, limbs hide each other, so averaging with the mirror image is worth its time.
            mirror = View(view.to_image(self.body.close_up[1] - CLOSE_UP_STRIDE), 0, -view.step)
            second = self._scores(picture, mirror)[[*self.model.skeleton.mirrored, -1], :, ::-1]
            scores = np.logaddexp(scores, second) - math.log(2)
        chances = np.exp(scores)
        cells, mass = centre_of_mass(chances, np.arange(len(scores)), highest_cells(scores), PEAK_RADIUS_CELLS)
        pose, confidence = view.to_image(as_complex(cells[:-1]) * CLOSE_UP_STRIDE), mass[:-1]
        found = self.body.plausible(self.body.place(pose, confidence, before=placement.gain))
        return Estimate(view, scores[:-1], pose, confidence, found, float(chances[-1].sum()), support)

    def _scores(self, picture: Picture, view: View) -> Floats:
        crop = picture.crop(view, self.body.close_up, self.model.channels)
        features = self._backbone.run(None, {"image": crop[None]})
        return log_probabilities(ForwardPass(self.model.close_up, features).maps)[0]


def _log_odds(probability: float) -> float:
    held = min(max(probability, 1e-4), 1 - 1e-3)
    return math.log(held / (1 - held))
