"""Sorting a pose file's keypoints into landmarks and subjects, as `pose.yaml` says or else as they move."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from pose_pipeline.algorithms.layout.landmarks import find_landmarks
from pose_pipeline.algorithms.layout.names import Subjects, is_body_part, within_subjects
from pose_pipeline.algorithms.layout.subjects import MAIN_SUBJECT, find_subjects
from pose_pipeline.algorithms.numerics.geometry import has_points
from pose_pipeline.core.candidates import Candidates, Source
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.formats.poses import PoseFile
from pose_pipeline.study.settings.skeleton import SkeletonSettings

_POSES_SAMPLED = 2048
_SURE = 0.5
"""A point shows where its keypoint is if it has this share of the confidence of the file's surer points."""
_MOST_NAMED = 12


@dataclass(frozen=True)
class Layout:
    given: Skeleton
    """The file's own."""
    landmarks: tuple[int, ...]
    subjects: Subjects
    """It is empty if a pose of the file is one subject."""

    @classmethod
    def of(cls, poses: PoseFile, settings: SkeletonSettings) -> "Layout":
        names, sample = poses.skeleton.keypoints, poses.series.every(len(poses.series) // _POSES_SAMPLED + 1)
        sample = sample[sample.source == Source.DETECTOR]
        least = _SURE * np.quantile(sample.confidence, 0.9) if len(sample) else 0
        points = np.where((sample.confidence >= least)[..., None], sample.points, np.float32(np.nan))
        stated = {name: _meant(f"subjects.{name}", own, names) for name, own in (settings.subjects or {}).items()}
        in_stated = [index for own in stated.values() for index in own]
        if settings.landmarks is None:
            landmarks = [
                each for each in np.flatnonzero(find_landmarks(points, names)).tolist() if each not in in_stated
            ]
        else:
            landmarks = _meant("landmarks", settings.landmarks, names)
        body = [index for index in range(len(names)) if index not in landmarks]
        if len(set(taken := [*in_stated, *landmarks])) < len(taken) or (names and not body):
            raise UserError("pose.yaml: skeleton.landmarks and skeleton.subjects name a keypoint twice, or leave none")
        if stated:
            rest = [index for index in body if index not in in_stated]
            subjects = within_subjects(({MAIN_SUBJECT: rest} if rest else {}) | stated, names)
        elif settings.subjects is None and _has_one_pose_a_frame(poses):
            found = find_subjects(points[:, body], [names[index] for index in body])
            subjects = {name: {body[index]: stem for index, stem in own.items()} for name, own in found.items()}
        else:
            subjects = {}
        return cls(poses.skeleton, tuple(landmarks), subjects)

    @property
    def groups(self) -> Subjects:
        names = self.given.keypoints
        return self.subjects or {"": {index: name for index, name in enumerate(names) if index not in self.landmarks}}

    @property
    def keypoints(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(stem for own in self.groups.values() for stem in own.values()))

    @property
    def apart(self) -> list[str]:
        """The subjects that share no keypoint with the first, and so cannot be mistaken for it."""
        first, *_ = (set(own.values()) for own in self.groups.values())
        return [name for name, own in list(self.subjects.items())[1:] if first.isdisjoint(own.values())]

    @property
    def objects(self) -> dict[str, str]:
        """By keypoint, the track of each moving thing that is no animal, such as a ball."""
        lifeless = [name for name in self.apart if not any(map(is_body_part, self.subjects[name].values()))]
        has_animal = any(map(is_body_part, self.keypoints))
        return {stem: name for name in lifeless if has_animal for stem in self.subjects[name].values()}

    def decisions(self, settings: SkeletonSettings) -> list[str]:
        said = []
        if self.landmarks and settings.landmarks is None:
            names = _listed(self.given.keypoints[index] for index in self.landmarks)
            said.append(f"these keypoints stay put, so they are landmarks (see skeleton.landmarks): {names}")
        if self.subjects and settings.subjects is None:
            names = _listed(self.subjects)
            said.append(f"its keypoints move apart, so they are several tracks (see skeleton.subjects): {names}")
        return said

    def skeleton(self, settings: SkeletonSettings) -> Skeleton:
        """The subjects' skeleton. The settings may name the keypoints as the file does, or as the tables do."""
        named = {name for pair in (*(settings.edges or ()), *(settings.mirror_pairs or ())) for name in pair}
        in_files_terms = named <= set(self.given.keypoints)
        given = settings.apply(self.given) if in_files_terms else self.given
        if not (self.landmarks or self.subjects):
            return settings.apply(self.given)
        places = [{index: self.keypoints.index(stem) for index, stem in own.items()} for own in self.groups.values()]

        def kept(pairs: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
            return tuple(dict.fromkeys((at[a], at[b]) for at in places for a, b in pairs if a in at and b in at))

        skeleton = Skeleton(self.keypoints, kept(given.edges), kept(given.mirror_pairs), given.sides)
        return skeleton if in_files_terms else settings.apply(skeleton)

    def poses(self, window: Candidates) -> Candidates:
        """The subjects' poses, without the landmarks. A subject's `identity` is its place in `subjects`."""
        if not (self.landmarks or self.subjects):
            return window
        parts = [self._pose(window, own) for own in self.groups.values()]
        if self.subjects:
            parts = [replace(part, identity=np.full_like(part.identity, index)) for index, part in enumerate(parts)]
        return Candidates.concatenate(parts)

    def _pose(self, window: Candidates, own: Mapping[int, str]) -> Candidates:
        keypoints, taken = self.keypoints, list(own)
        places = [keypoints.index(stem) for stem in own.values()]
        columns = {}
        for name, missing in (("points", np.nan), ("confidence", 0), ("pinned", False)):
            given = getattr(window, name)
            columns[name] = np.full((len(window), len(keypoints), *given.shape[2:]), missing, given.dtype)
            columns[name][:, places] = given[:, taken]
        pose = replace(window, **columns, score=np.ascontiguousarray(window.confidence[:, taken]).mean(axis=1))
        return pose[has_points(pose.points)]


def _has_one_pose_a_frame(poses: PoseFile) -> bool:
    first = next((window for window in poses.series.windows() if len(window)), None)
    if first is None or len(poses.track_names) > 1:
        return False
    return bool((own := first[(first.network == 0) & (first.source == Source.DETECTOR)]).rank.mean() < 0.2 and len(own))


def _meant(key: str, patterns: Sequence[str], names: Sequence[str]) -> list[int]:
    def fitting(pattern: str) -> list[int]:
        found = [index for index, name in enumerate(names) if name == pattern or fnmatchcase(name, pattern)]
        if names and not found:
            raise UserError(f"pose.yaml: skeleton.{key} names {pattern!r}, but the keypoints are {', '.join(names)}")
        return found

    return sorted({index for pattern in patterns for index in fitting(pattern)})


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:_MOST_NAMED]) + (f" and {len(every) - _MOST_NAMED} more" if every[_MOST_NAMED:] else "")
