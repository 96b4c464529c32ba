"""The examples in the docstrings of `track_poses` and of the types that it takes."""

import doctest

import pytest

from pose_pipeline.algorithms import tracking
from pose_pipeline.core import candidates, flow, skeleton
from pose_pipeline.detectors import protocol


@pytest.mark.parametrize("module", [tracking, candidates, flow, skeleton, protocol], ids=lambda module: module.__name__)
def test_the_examples_print_what_they_show(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > 0
    assert failed == 0
