"""Outlines on the image, in pixels."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from pose_pipeline.core.arrays import Bools, Floats
from pose_pipeline.study.settings.section import Section


class Shape(Section):
    rectangle: tuple[float, float, float, float] | None = Field(None, description="`[left, top, right, bottom]`.")
    circle: tuple[float, float, PositiveFloat] | None = Field(None, description="`[x, y, radius]`.")
    polygon: tuple[tuple[float, float], ...] | None = Field(None, min_length=3, description="`[[x, y], …]`.")

    @model_validator(mode="after")
    def _is_one_shape(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("give exactly one of `rectangle`, `circle` and `polygon`")
        if self.rectangle and not (self.rectangle[0] < self.rectangle[2] and self.rectangle[1] < self.rectangle[3]):
            raise ValueError("a rectangle is [left, top, right, bottom], with left < right and top < bottom")
        return self

    @property
    def kind(self) -> str:
        return next(iter(self.model_fields_set))

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        if self.circle:
            x, y, radius = self.circle
            return x - radius, y - radius, x + radius, y + radius
        xs, ys = zip(*self.corners, strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def corners(self) -> tuple[tuple[float, float], ...]:
        """The corners of a rectangle or polygon; a circle has none."""
        if self.rectangle:
            left, top, right, bottom = self.rectangle
            return (left, top), (right, top), (right, bottom), (left, bottom)
        return self.polygon or ()

    @property
    def outline(self) -> Floats:
        """(N, 2) points to draw it by."""
        if self.circle:
            angle = np.linspace(0, 2 * np.pi, 96, endpoint=False)
            return self.circle[:2] + self.circle[2] * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
        return np.array(self.corners)

    def contains(self, points: Floats) -> Bools:
        """Which of the (..., 2) points lie inside. A missing point does not."""
        x, y = points[..., 0], points[..., 1]
        if self.circle:
            return np.hypot(x - self.circle[0], y - self.circle[1]) <= self.circle[2]
        inside = np.zeros(x.shape, bool)
        for (x0, y0), (x1, y1) in zip(self.corners, self.corners[1:] + self.corners[:1], strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        return inside
