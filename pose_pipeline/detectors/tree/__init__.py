"""Exact inference on a tree of parts, over score maps from any detector."""

from pose_pipeline.detectors.tree.esip import extremities, with_dummy_pose
from pose_pipeline.detectors.tree.maps import Poses, ScoreMaps
from pose_pipeline.detectors.tree.nbest import n_best
from pose_pipeline.detectors.tree.part_tree import PartTree

__all__ = ["PartTree", "Poses", "ScoreMaps", "extremities", "n_best", "with_dummy_pose"]
