"""How poses are scored against a `.labels.` file."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from pose_pipeline.algorithms.accuracy import keypoints
from pose_pipeline.algorithms.accuracy.detection import PASCAL_OVERLAP
from pose_pipeline.algorithms.accuracy.identity import IDENTITY_PX
from pose_pipeline.algorithms.accuracy.tracks import WRONG_PX
from pose_pipeline.study.settings.section import Section

Names = Annotated[tuple[str, ...], Field(min_length=1)]


class EvaluationSettings(Section):
    overlap: float = Field(
        PASCAL_OVERLAP, ge=0, lt=1, description="A pose detects a label if their boxes overlap by more than this."
    )
    least_box_aspect: float = Field(
        0.25, ge=0, le=1, description="A thinner box is widened to this shape first; 0 leaves every box as it is."
    )
    pck_alphas: tuple[PositiveFloat, ...] = Field(
        (0.1, 0.2), min_length=1, description="The radii of PCK, as shares of the longer side of the label's box."
    )
    thresholds_px: tuple[PositiveFloat, ...] = Field(
        keypoints.LOCALISATION_THRESHOLDS_PX, min_length=1, description="The radii of `localisation_accuracy`."
    )
    wrong_px: PositiveFloat = Field(WRONG_PX, description="A point further than this from its label is wrong.")
    identity_px: PositiveFloat = Field(
        IDENTITY_PX, description="For IDF1 and MOTA, a track is on a label within this mean distance."
    )
    identity_overlap: float | None = Field(
        None, gt=0, le=1, description="If given, a track is instead on a label that its box overlaps by this much."
    )
    eyes: tuple[Names, Names] | None = Field(
        None, description="Two lists of keypoints, one for each eye. Absent: 37-42 and 43-48 of 68 points, or none."
    )
    inter_ocular_failure: PositiveFloat = Field(
        keypoints.INTER_OCULAR_FAILURE, description="A face with a larger inter-ocular error is a failure."
    )
    ellipse: tuple[str, str, str, str] | None = Field(
        None, description="The labelled keypoints at the front, back, left and right, which give the true ellipse."
    )
    ellipse_spreads: tuple[PositiveFloat, PositiveFloat, PositiveFloat, PositiveFloat, PositiveFloat] = Field(
        keypoints.ELLIPSE_SPREADS,
        description="The errors that count as 1: x and y in pixels, angle in degrees, length and aspect in octaves.",
    )
    ellipse_failure: PositiveFloat = Field(
        keypoints.ELLIPSE_FAILURE, description="An ellipse with a larger normalised error is a failure."
    )

    @model_validator(mode="after")
    def _one_identity_test(self) -> Self:
        if self.identity_overlap is not None and self.identity_px != IDENTITY_PX:
            raise ValueError("identity_px has no effect beside identity_overlap; remove one of them")
        return self
