"""Which way a dark mouse on a light floor faces, from its outline alone."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from pose_pipeline.core.arrays import Floats, Image
from pose_pipeline.formats.video import read_frames

BODY_CONTRAST, TAIL_CONTRAST = 90, 25
"""The body and the tail are at least this many grey levels darker than the empty floor."""
TAIL_WIDTH_PX = 11
TURN_COST = 8.0
"""Turning right round between two frames costs as much as this many frames in which the tail says otherwise."""


def body_axes(video: Path) -> Floats:
    """Return each frame's (frames, 2) vector from the rear of the body to its front, in pixels."""
    floor = np.median([frame.grey() for frame in islice(read_frames(video), 0, None, 40)], axis=0).astype(np.uint8)
    axes, votes = zip(*(_axis(cv2.subtract(floor, frame.grey())) for frame in read_frames(video)), strict=True)
    return np.array(axes) * _signs(np.array(axes), np.array(votes))[:, None]


def _axis(darkness: Image) -> tuple[Floats, float]:
    """Return the body's long axis, and a vote from -1 to 1 that it points away from the tail."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (TAIL_WIDTH_PX, TAIL_WIDTH_PX))
    dark = cv2.morphologyEx((darkness > BODY_CONTRAST).view(np.uint8), cv2.MORPH_OPEN, disc)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
    body = cv2.findNonZero((labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()).view(np.uint8)).reshape(-1, 2)
    middle = body.mean(axis=0)
    direction = np.linalg.eigh(np.cov(body.T))[1][:, 1]
    length = np.ptp(body @ direction)
    thin = cv2.morphologyEx(darkness, cv2.MORPH_TOPHAT, disc) > TAIL_CONTRAST
    offsets = np.argwhere(thin & (cv2.dilate(dark, disc) == 0))[:, ::-1] - middle
    along = offsets[np.linalg.norm(offsets, axis=1) < 1.2 * length] @ direction
    return length * direction, float(-np.sign(along).sum() / (len(along) + 20))


def _signs(axes: Floats, votes: Floats) -> Floats:
    """Choose each axis's sign by the Viterbi algorithm, so that it follows the votes and turns smoothly."""
    units, signs = axes / np.linalg.norm(axes, axis=1, keepdims=True), np.array([1, -1])
    cost, came_from = -votes[0] * signs, []
    for vote, cosine in zip(votes[1:], (units[1:] * units[:-1]).sum(axis=1), strict=True):
        options = cost + TURN_COST * (1 - cosine * np.outer(signs, signs)) / 2
        came_from.append(options.argmin(axis=1))
        cost = options.min(axis=1) - vote * signs
    path = [int(cost.argmin())]
    for choice in reversed(came_from):
        path.append(choice[path[-1]])
    return signs[path[::-1]]
