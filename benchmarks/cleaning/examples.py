"""Tracks with their truth, as the smoother is given them, for fitting its networks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.cleaning.evaluation import chosen_clips
from pose_pipeline.algorithms.clip.inputs import ClipInputs
from pose_pipeline.algorithms.clip.scales import measure_scales
from pose_pipeline.algorithms.clip.tracks import Limbs, Trajectories
from pose_pipeline.algorithms.identity.subjects import find_subjects
from pose_pipeline.algorithms.limb_mixing import choose_limbs
from pose_pipeline.algorithms.numerics.geometry import extents, has_points
from pose_pipeline.algorithms.numerics.series import running_mean
from pose_pipeline.algorithms.options import TrackingOptions
from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.algorithms.smoothing.evidence import Track
from pose_pipeline.algorithms.smoothing.reversals import as_complex, as_points
from pose_pipeline.algorithms.smoothing.smoother import renamed
from pose_pipeline.core.arrays import Floats
from pose_pipeline.core.flow import NO_FLOW, FlowFields
from testbed import cases, scenes
from testbed.cleaning.cache import flow_of
from testbed.cleaning.clip import Clip, Tracks
from testbed.cleaning.faults import faulty_clip
from testbed.cleaning.matching import partners
from testbed.cleaning.measures import tolerance_of
from testbed.cleaning.sets import SETS
from testbed.paths import DATA

REAL = ("jhmdb", "wheel", "open-field", "shelf-5cam", "flies-courtship", "flies-pair-clip", "person-4cam", "fly-3cam")
CAPTURED = ("gait", "mouse-3d")
"""Sets of true motion, to which fresh faults are added."""
REFERENCES = ("flies-courtship",)
RENDERED = "rendered"
FITTED_SETS = (*REAL, *CAPTURED, RENDERED)
FIRST_SEED = 1000
"""The benchmark and the tests draw their faults and scenes from lower seeds."""


@dataclass(frozen=True)
class Example:
    track: Track
    truth: Floats
    """(T, K, 2); NaN where it is not known."""
    tolerance_px: Floats
    """(T, K)"""

    def without_flow(self) -> "Example":
        return replace(self, track=replace(self.track, flow=NO_FLOW))

    def without_confidence(self) -> "Example":
        """As from a detector that gives only the points that it believes, and no score."""
        track = self.track
        points = np.where(track.believed[..., None], track.points, np.float32(np.nan))
        return replace(self, track=replace(track, points=points, confidence=track.believed * np.float32(1)))

    def with_swings(self, rng: np.random.Generator) -> "Example":
        """With bursts of a fast, real swing that the flow does not see, such as a wing's or a scratching paw's."""
        frames, keypoints = self.track.known.shape
        time = np.arange(frames)[:, None]
        burst = (time + rng.integers(200, size=keypoints)) % rng.integers(50, 100, keypoints) < rng.integers(
            15, 110, keypoints
        )
        angle = 2 * np.pi * (time / rng.uniform(4.3, 9, keypoints) + rng.random(keypoints))
        amplitude = np.maximum(rng.uniform(0.03, 0.25, keypoints) * self.track.size_px, 6 * self.track.jitter_px)
        swing = burst * amplitude * np.sin(angle) * np.exp(2j * np.pi * rng.random(keypoints))
        offset = np.stack([swing.real, swing.imag], axis=-1).astype(np.float32)
        return Example(replace(self.track, points=self.track.points + offset), self.truth + offset, self.tolerance_px)

    def with_turns(self, rng: np.random.Generator) -> "Example":
        """With real turns of the whole body that take only a few frames, and without the video."""
        frames, track = len(self.truth), self.track
        starts = np.arange(rng.integers(5, 25), frames, 30)
        progress = np.clip((np.arange(frames)[:, None] - starts) / rng.uniform(3, 8, len(starts)), 0, 1)
        angles = rng.uniform(1.5, np.pi, len(starts)) * rng.choice([-1, 1], len(starts))
        turn = np.exp(1j * progress @ angles)[:, None]
        middle = as_complex(running_mean(track.bridged[:, track.ever_believed[:, 0]].mean(axis=1, keepdims=True), 8, 8))
        points, truth = (as_points(middle + turn * (as_complex(each) - middle)) for each in (track.points, self.truth))
        return Example(replace(track, points=points, flow=NO_FLOW), truth, self.tolerance_px)

    def with_jumps(self, rng: np.random.Generator) -> "Example":
        """With runs of one keypoint that are far off and as confident as ever, and with gaps."""
        points, (frames, keypoints) = self.track.points.copy(), self.track.known.shape
        for _ in range(frames * keypoints // 120):
            start, keypoint = rng.integers(frames), rng.integers(keypoints)
            run = slice(start, start + min(rng.integers(1, 25), frames // 4))
            turns = rng.random(len(points[run]) if rng.random() < 0.2 else 1)
            jump = rng.uniform(0.2, 1.2) * self.track.size_px * np.exp(2j * np.pi * turns)
            points[run, keypoint] += np.column_stack([jump.real, jump.imag]) if rng.random() < 0.75 else np.nan
        known = np.isfinite(points[..., 0])
        track = replace(
            self.track, points=points, confidence=self.track.confidence * known, believed=self.track.believed & known
        )
        return replace(self, track=track)

    def sparse(self, stride: int) -> "Example":
        """As from a detector that was run on only every few frames."""
        track = self.track
        kept = track.known & (np.arange(len(track.known))[:, None] % stride == 0)
        points = np.where(kept[..., None], track.points, np.float32(np.nan))
        thinned = replace(track, points=points, confidence=track.confidence * kept, believed=track.believed & kept)
        return replace(self, track=thinned)

    def every(self, stride: int) -> "Example":
        """As filmed at a lower frame rate, without the video."""
        track, kept = self.track, slice(None, None, stride)
        slower = replace(
            track,
            points=track.points[kept],
            confidence=track.confidence[kept],
            believed=track.believed[kept],
            flow=NO_FLOW,
        )
        return Example(slower, self.truth[kept], self.tolerance_px[kept])


def examples(name: str) -> dict[str, list[Example]]:
    """A set's fitting clips as they are, and varied so that no network leans on one detector's habits."""
    plain = list(_rendered() if name == RENDERED else _captured(name) if name in CAPTURED else _real(name))
    varied = [each.without_confidence() for each in plain[::2]] + [each.every(2) for each in plain]
    varied += [each.without_flow() for each in plain if len(each.track.flow)]
    rng = np.random.default_rng(FIRST_SEED)
    varied += [each.with_jumps(rng) for each in plain * 2] + [each.with_swings(rng) for each in plain]
    varied += [each.sparse(int(rng.integers(2, 25))) for each in plain[::2]]
    varied += [each.with_turns(rng) for each in plain if each.track.believed.any()]
    groups = {"plain": plain, "varied": varied}
    if name == RENDERED:
        groups["swings"] = [each.with_swings(rng) for each in plain * 2]
        groups["turns"] = [each.with_turns(rng) for each in plain]
        groups["leaps"] = [_near_leap(each) for each in plain[::3]]
    if name in REFERENCES:
        groups["clean"] = list(_reference(name))
    return groups


def _near_leap(example: Example) -> Example:
    """The frames around a rendered leap, which would otherwise be too few to count."""
    track, near = example.track, slice(45, 105)
    cut = replace(
        track,
        points=track.points[near],
        confidence=track.confidence[near],
        believed=track.believed[near],
        start=near.start,
    )
    return Example(cut, example.truth[near], example.tolerance_px[near])


def _reference(name: str) -> Iterator[Example]:
    """The first half of a clip's reference as its own truth, which teaches that clean input is left alone."""
    case = cases.reference(DATA, name.removeprefix("flies-"))
    points = cases.dense(case.truth)
    for own in points[: len(points) // 2].swapaxes(0, 1).astype(np.float32):
        known, tolerance = np.isfinite(own[..., 0]), tolerance_of(own)
        track = Track(own, known * np.float32(1), known, float(np.nanmedian(extents(own))), flow_of(case.video), 0)
        yield Example(track, own, np.full(known.shape, tolerance))


def _real(name: str) -> Iterator[Example]:
    for clip in chosen_clips(SETS[name], fitting=True):
        yield from _tracks_of(clip, flow_of(clip.video) if clip.video else NO_FLOW)


def _captured(name: str) -> Iterator[Example]:
    for seed, clip in enumerate(chosen_clips(SETS[name], fitting=True) * 2, FIRST_SEED):
        assert clip.truth
        truth = clip.truth.points[:, 0]
        yield from _tracks_of(faulty_clip("", truth, clip.skeleton.keypoints, clip.fps, [], [], seed, True), NO_FLOW)


def _rendered() -> Iterator[Example]:
    """Motion that must be kept, such as leaps and beating limbs, with any amount of noise and some wrong runs."""
    for seed in range(FIRST_SEED, FIRST_SEED + 36):
        rng = np.random.default_rng(seed)
        noise_px, first = float(rng.choice([0.05, 0.3, 0.7, 1.5])), int(rng.integers(20, 100))
        if seed % 3 == 0:
            back_after = int(rng.integers(8, 40)) if rng.random() < 0.5 else None
            scene = scenes.leap(seed, 120, rng.uniform(30, 200), int(rng.integers(1, 5)), back_after, noise_px)
        elif seed % 3 == 1:
            beats = slice(first, first + 25) if rng.random() < 0.6 else slice(None)
            scene = scenes.beating_limb(seed, 120, rng.uniform(4, 20), noise_px, beats)
        else:
            scene = scenes.tussle(seed, 120, count=1)
        truth, points = (
            scene.points[:, 0],
            Tracks.of(scene.detections, 120, np.zeros(len(scene.detections), int)).points[:, 0],
        )
        if seed % 3 == 2:
            points = (truth + rng.normal(size=truth.shape) * noise_px).astype(np.float32)
        for _ in range(rng.integers(5)):
            start, keypoint = rng.integers(len(points)), rng.integers(points.shape[1])
            run, jump = (
                slice(start, start + rng.integers(1, 25)),
                rng.uniform(20, 100) * np.exp(2j * np.pi * rng.random()),
            )
            points[run, keypoint] += (jump.real, jump.imag) if rng.random() < 0.75 else np.nan
        known, tolerance = np.isfinite(points[..., 0]), tolerance_of(truth)
        track = Track(points, known * np.float32(rng.uniform(0.6, 1)), known, 10 * tolerance, scene.flow, 0)
        yield Example(track, truth, np.full(known.shape, tolerance))


def _tracks_of(clip: Clip, flow: FlowFields) -> Iterator[Example]:
    """Run the steps before the smoother, and give each track the truth of the subject that it follows."""
    assert clip.truth
    skeleton, options = complete_skeleton(clip.skeleton, clip.candidates.points), TrackingOptions(count=clip.count)
    inputs = ClipInputs.of(clip.candidates, skeleton, flow, np.arange(clip.frame_count) / clip.fps)
    scales = measure_scales(inputs)
    trajectories = Trajectories.concatenate(list(find_subjects(inputs, scales, options, []).trajectories()))
    seen = Limbs.concatenate(list(choose_limbs(inputs, trajectories.between, scales, options))).detections
    seen = seen[has_points(seen.points)]
    partner = partners(seen.dense(clip.frame_count), clip.truth) if len(seen) else np.zeros((0, 0))
    tolerance = np.broadcast_to(clip.truth.tolerance_px, clip.truth.points.shape[:-1])
    for rows in seen.by_track():
        frame, points, confidence = seen.span(rows, seen.points, seen.confidence)
        followed = partner[frame] == seen.track[rows[0]]
        place = frame, followed.argmax(axis=1)
        truth = np.where(followed.any(axis=1)[:, None, None], clip.truth.points[place], np.nan)
        if clip.truth.x_only:
            truth[..., 1] = np.nan
        believed = np.isfinite(points[..., 0]) & (confidence >= scales.least_confidence)
        size_px = float(np.median(scales.sizes(seen.points[rows])))
        track = Track(points, confidence, believed, size_px, flow, int(frame[0]))
        yield Example(
            renamed(track, np.zeros_like(believed), skeleton, inputs.time_s[frame])[0], truth, tolerance[place]
        )
