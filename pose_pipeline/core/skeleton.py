"""The keypoints of a subject, and the links between them."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

LONE_KEYPOINT = "centre"
"""The name of a subject's only keypoint, where its table gives it none."""


@dataclass(frozen=True)
class Skeleton:
    """Named keypoints, the links between them, and which are each other's mirror image.

    Parameters
    ----------
    keypoints
        The names, in the order of the keypoint axis of every array.
    edges
        (parent, child) indices. Any links will do, or none: tracking completes them to a tree.
    mirror_pairs
        (left, right) indices. If there are none, tracking infers them from the names.
    sides
        Whether left and right in the names are the subject's own or the image's.

    Examples
    --------
    >>> skeleton = Skeleton(("left_ear", "right_ear", "nose"), edges=((2, 0), (2, 1)), mirror_pairs=((0, 1),))
    >>> skeleton.parents, skeleton.mirrored, skeleton.is_tree
    ((2, 2, -1), (1, 0, 2), True)
    """

    keypoints: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()
    mirror_pairs: tuple[tuple[int, int], ...] = ()
    sides: Literal["subject", "image"] = "subject"

    def __len__(self) -> int:
        return len(self.keypoints)

    @cached_property
    def parents(self) -> tuple[int, ...]:
        """Each keypoint's parent in the tree; -1 for the root."""
        parent_of = {child: parent for parent, child in self.edges}
        return tuple(parent_of.get(keypoint, -1) for keypoint in range(len(self)))

    @cached_property
    def top_down(self) -> tuple[int, ...]:
        """Keypoint indices from the root outwards, every parent before its children."""
        order = [keypoint for keypoint, parent in enumerate(self.parents) if parent < 0]
        for keypoint in order:
            order.extend(child for child, parent in enumerate(self.parents) if parent == keypoint)
        return tuple(order)

    @property
    def is_tree(self) -> bool:
        return len(self.edges) == len(self) - 1 and self.parents.count(-1) == 1 and len(self.top_down) == len(self)

    @cached_property
    def mirrored(self) -> tuple[int, ...]:
        """The permutation of keypoints that swaps every mirror pair."""
        partner = dict(self.mirror_pairs) | {right: left for left, right in self.mirror_pairs}
        return tuple(partner.get(keypoint, keypoint) for keypoint in range(len(self)))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Skeleton":
        return cls(
            keypoints=tuple(stored["keypoints"]),
            edges=tuple(map(tuple, stored["edges"])),
            mirror_pairs=tuple(map(tuple, stored["mirror_pairs"])),
            sides=stored["sides"],
        )
