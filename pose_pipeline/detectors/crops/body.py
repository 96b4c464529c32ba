"""The subject's mean shape, size and freedom to turn, measured from the labels. They decide how it is cropped."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.crops.views import Complexes, Shape, View, as_complex, as_pairs

CLOSE_UP_LENGTH_PX = 128
LONGEST_CLOSE_UP_PX = 300
SMALLEST_CLOSE_UP_PX = 80
CLOSE_UP_MARGIN_PX = 14
MOST_MAGNIFIED = 2.5
FINDER_LENGTH_PX = 56
SHORTEST_LENGTH_PX = 24
UNKNOWN_LENGTH_PX = 96  # This length is assumed for a subject with a single keypoint.
POSTURE_SPREAD = 0.12  # Posture alone gives the log of a subject's apparent size this standard deviation.
UPRIGHT_WITHIN = np.radians(45)
UPRIGHT_SHARE = 0.88


@dataclass(frozen=True)
class Placement:
    """A subject's position, heading and size. `gain` rotates and scales the mean shape on to this subject."""

    centre: complex
    gain: complex = 1


@dataclass(frozen=True)
class Body:
    shape: Complexes
    """(K,) the mean pose around its centre, in image pixels."""
    steadiness: Floats
    """(K,) each keypoint's weight in placing the subject: small for one that swings about."""
    length_px: float
    step_px: float
    """Image pixels per close-up pixel."""
    turns: bool
    resizes: float = 1.0
    """The share, in logs, of a change in apparent size that is taken as a change of scale and not of posture."""
    size_range: tuple[float, float] = (1.0, 1.0)
    """The smallest and largest scale in the labels, relative to the mean shape."""
    close_up: Shape = (0, 0)
    close_up_centre: complex = 0
    """Where the subject's centre lies in a close-up."""
    symmetric: bool = False
    """Whether mirror images, with sides renamed, pass for real poses."""

    @property
    def finest_step_px(self) -> float:
        """The image pixels per close-up pixel for the smallest subject. No close-up needs finer detail."""
        return self.step_px * self.size_range[0]

    @property
    def finder_step_px(self) -> float:
        """Image pixels per pixel of the finder's copy, which is always coarser than a close-up."""
        return max(self.length_px / FINDER_LENGTH_PX, 1.6 * self.step_px)

    def scaled(self, factor: float) -> "Body":
        """The same subject in images where it is `factor` times as long."""
        return replace(
            self, shape=self.shape * factor, length_px=self.length_px * factor, step_px=self.step_px * factor
        )

    def apart(self, one: Placement, other: Placement) -> float:
        """The distance between two subjects' centres, in their lengths."""
        return abs(one.centre - other.centre) / (self.length_px * max(abs(one.gain), abs(other.gain)))

    def place(self, pose: Complexes, trust: Floats | float = 1.0, before: complex = 1) -> Placement:
        """The weighted Procrustes fit to a (K,) pose. With only one keypoint seen, the gain stays `before`."""
        seen = np.isfinite(pose)
        weights = (self.steadiness * trust + 1e-9)[seen]
        weights /= weights.sum()
        pose, shape = pose[seen], self.shape[seen]
        middle, usual_middle = weights @ pose, weights @ shape
        pose, shape = pose - middle, shape - usual_middle
        spread, usual_spread = weights @ abs(pose) ** 2, weights @ abs(shape) ** 2
        if min(spread, usual_spread) < 1e-6:
            return Placement(complex(middle - before * usual_middle), before)
        scale = (spread / usual_spread) ** (self.resizes / 2)
        if self.turns:
            gain = scale * np.exp(1j * np.angle(weights @ (pose * shape.conj())))
            return Placement(complex(middle - gain * usual_middle), complex(gain))
        if weights @ (pose.real * shape.real) < 0:  # The subject faces the other way.
            usual_middle = -usual_middle.conjugate()
        return Placement(complex(middle - scale * usual_middle), complex(scale))

    def plausible(self, placement: Placement) -> Placement:
        """Clamp the scale near those in the labels, so that a failing estimate cannot shrink to a point."""
        scale = abs(placement.gain)
        held = min(max(scale, self.size_range[0] / 1.5), self.size_range[1] * 1.5)
        return Placement(placement.centre, placement.gain * held / scale)

    def view(self, placement: Placement) -> View:
        """The close-up that shows a subject so placed at its usual size and heading."""
        step = placement.gain * self.step_px
        return View(placement.centre - step * self.close_up_centre, step)

    def aligned(self, poses: Complexes) -> Complexes:
        """(N, K) poses as their own close-ups show them."""
        return np.array([self.view(self.place(pose)).to_crop(pose) for pose in poses])

    def to_json(self) -> dict[str, Any]:
        centre = [self.close_up_centre.real, self.close_up_centre.imag]
        arrays = {"shape": as_pairs(self.shape).tolist(), "steadiness": self.steadiness.tolist()}
        return vars(self) | arrays | {"close_up_centre": centre}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Body":
        fields: dict[str, Any] = stored | {name: tuple(stored[name]) for name in ("size_range", "close_up")}
        fields.update(
            shape=as_complex(np.array(stored["shape"])),
            steadiness=np.array(stored["steadiness"]),
            close_up_centre=complex(*stored["close_up_centre"]),
        )
        return cls(**fields)


def measure_body(poses: Complexes, turns: bool | None = None) -> Body:
    """The body of (N, K) labelled poses, each with at least one keypoint. Missing keypoints are NaN."""
    lengths = np.array([np.nanmax(abs(pose[:, None] - pose)) for pose in poses])
    counts = np.isfinite(poses).sum(axis=1)
    whole = counts >= np.median(counts)
    length_px = max(float(np.median(lengths[whole])) or UNKNOWN_LENGTH_PX, SHORTEST_LENGTH_PX)
    typical = poses[np.lexsort((abs(lengths - length_px), -counts))[0]]
    # A larger subject has more detail to show, so it is not shrunk in full.
    shown_px = min(CLOSE_UP_LENGTH_PX * max(length_px / CLOSE_UP_LENGTH_PX, 1) ** 0.5, LONGEST_CLOSE_UP_PX)
    shape = np.nan_to_num(typical - np.nanmean(typical))
    body = Body(shape, np.isfinite(typical) * 1.0, length_px, max(length_px / shown_px, 1 / MOST_MAGNIFIED), turns=True)
    if turns is None:
        turns = not _stays_upright(poses[whole], body)
    body = _with_mean_shape(poses, replace(body, turns=turns))

    sizes = np.log([abs(body.place(pose).gain) for pose in poses[whole]])
    resizes = float(max(1 - POSTURE_SPREAD**2 / (sizes.var() + 1e-9), 0.5))
    smallest, largest = np.exp(np.quantile(sizes, [0.02, 0.98]) * resizes).tolist()
    return _with_close_up(poses, replace(body, resizes=resizes, size_range=(smallest, largest)))


def looks_alike_mirrored(poses: Complexes, body: Body, skeleton: Skeleton) -> bool:
    """Whether mirror images, with sides renamed, pass for real poses, and so are fair training examples."""
    real, mirrored = body.aligned(poses), body.aligned(-poses[:, skeleton.mirrored].conj())
    spread = np.sqrt(_mean(abs(real - _mean(real)) ** 2)) + 0.03 * body.length_px / body.step_px
    return bool((abs(_mean(real) - _mean(mirrored)) < (1.25 + 4 / len(poses) ** 0.5) * spread).all())


def _stays_upright(poses: Complexes, body: Body) -> bool:
    """Whether nearly all poses have one heading, or its mirror image, as a subject seen from the side has."""
    facing_either_way = (poses, -poses.conj())
    headings = np.array([[body.place(pose).gain for pose in facing] for facing in facing_either_way], complex)
    headings /= abs(headings)
    near = [(abs(np.angle(headings / heading)) < UPRIGHT_WITHIN).any(axis=0).mean() for heading in headings[0, :200]]
    return bool(max(near) >= UPRIGHT_SHARE)


def _with_mean_shape(poses: Complexes, body: Body) -> Body:
    for _ in range(3):
        placements = [body.place(pose) for pose in poses]
        gains = np.array([placement.gain for placement in placements])
        centres = np.array([placement.centre for placement in placements])
        aligned = (poses - centres[:, None]) / gains[:, None] * np.median(abs(gains))
        if not body.turns:
            reversed_ = np.nansum(aligned.real * body.shape.real, axis=1) < 0
            aligned[reversed_] = -aligned[reversed_].conj()
        shape, seen = _mean(aligned), np.isfinite(poses).mean(axis=0)
        body = replace(body, shape=shape, steadiness=seen)
    variance = _mean(abs(aligned - shape) ** 2)
    steadiness = seen / (variance + (0.05 * body.length_px) ** 2)
    steadiness /= steadiness.sum()
    shape = (shape - steadiness @ shape) * (seen > 0)
    if body.turns:  # The close-up is smallest if it lies along the subject's long axis.
        shape = shape * np.exp(-0.5j * np.angle(seen @ shape**2))
    return replace(body, shape=shape, steadiness=steadiness)


def _with_close_up(poses: Complexes, body: Body) -> Body:
    """Size the close-up to hold nearly every labelled keypoint, in whole cells of the backbone's coarsest stage."""
    aligned = as_pairs(body.aligned(poses))
    low = np.quantile(np.nanmin(aligned, axis=1), 0.02, axis=0)
    high = np.quantile(np.nanmax(aligned, axis=1), 0.98, axis=0)
    if body.turns:  # The subject can bend to either side.
        high[1] = max(high[1], -low[1])
        low[1] = -high[1]
    sides = np.ceil((high - low + 2 * CLOSE_UP_MARGIN_PX) / 16) * 16
    width, height = np.clip(sides, SMALLEST_CLOSE_UP_PX, 1.6 * LONGEST_CLOSE_UP_PX).astype(int).tolist()
    centre = complex(width - 4, height - 4) / 2 - complex(*(low + high)) / 2
    return replace(body, close_up=(height, width), close_up_centre=centre)


def _mean(values: Any) -> Any:
    """The mean over the first axis of what is not NaN; 0 where all are."""
    return np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)
