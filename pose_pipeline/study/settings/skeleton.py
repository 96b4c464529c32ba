"""A skeleton stated by name, in place of the one that the model or pose file gives."""

from dataclasses import replace

from pydantic import Field

from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.study.settings.section import Section

Pairs = tuple[tuple[str, str], ...]


class SkeletonSettings(Section):
    edges: Pairs | None = Field(
        None, description="The limbs, as `[parent, child]` pairs. Absent: from the model or file, or else the data."
    )
    mirror_pairs: Pairs | None = Field(
        None, description="`[left, right]` pairs of keypoints. Absent: from the model or file, or else the names."
    )
    landmarks: tuple[str, ...] | None = Field(
        None,
        description="A pose file's keypoints that belong to the arena; `*` is a wildcard. Absent: those that stay put.",
        examples=[["corner_*", "feeder"]],
    )
    subjects: dict[str, tuple[str, ...]] | None = Field(
        None,
        description="Each track's keypoints, in a file that holds several as if they were one. `{}` means one subject. "
        "Absent: the groups that move apart.",
        examples=[{"black": ["black_*"], "white": ["white_*"]}],
    )

    def apply(self, skeleton: Skeleton) -> Skeleton:
        if not skeleton.keypoints:  # A file in which nobody was seen may name none.
            return skeleton
        if self.edges is not None:
            skeleton = replace(skeleton, edges=_indices("edges", self.edges, skeleton))
        if self.mirror_pairs is not None:
            skeleton = replace(skeleton, mirror_pairs=_indices("mirror_pairs", self.mirror_pairs, skeleton))
        return skeleton


def _indices(key: str, pairs: Pairs, skeleton: Skeleton) -> tuple[tuple[int, int], ...]:
    names = skeleton.keypoints
    if unknown := sorted({name for pair in pairs for name in pair} - set(names)):
        raise UserError(f"pose.yaml: skeleton.{key} names {unknown[0]!r}, but the keypoints are {', '.join(names)}")
    return tuple((names.index(first), names.index(second)) for first, second in pairs)
