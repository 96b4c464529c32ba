"""Where candidate poses come from."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, PositiveFloat, field_validator, model_validator

from pose_pipeline.core import limits
from pose_pipeline.detectors.options import PERSON, SILHOUETTE
from pose_pipeline.study.settings.section import Section

_ONE_OR_SEVERAL = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
_Side = Annotated[int, Field(ge=8, le=limits.FRAME_SIDE_PX)]


class OnnxSettings(Section):
    keypoints: tuple[str, ...] = Field(
        min_length=1, max_length=limits.KEYPOINTS, description="The name of each heatmap, in order."
    )
    mean: Annotated[tuple[float, ...], _ONE_OR_SEVERAL] = Field(
        description="The network takes (pixel - mean) / std, for pixels from 0 to 255. One value, or one per channel."
    )
    std: Annotated[tuple[PositiveFloat, ...], _ONE_OR_SEVERAL] = Field(
        description="See `mean`. A network that takes values from 0 to 1 has mean 0 and std 255."
    )
    input_size: tuple[_Side, _Side] | None = Field(
        None, description="`[width, height]` that frames are fitted into. Absent: the network's, or else the frame's."
    )
    colour_order: Literal["rgb", "bgr"] = Field("rgb", description="The order of a colour network's channels.")
    output: str | None = Field(None, description="The output that holds the heatmaps, if there are several.")
    values: Literal["probabilities", "logits"] = Field("probabilities", description="What the heatmaps hold.")
    alignment: Literal["corner", "centre"] = Field(
        "corner", description="Whether a heatmap's first cell lies on the first pixel, or amid the pixels it covers."
    )
    limb_px: PositiveFloat | None = Field(
        None, description="A typical limb's length, which keeps subjects apart. Absent: a quarter of the frame."
    )

    @field_validator("keypoints")
    @classmethod
    def _differ(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{repeated[0]!r} is listed twice")
        return names


class DetectorSettings(Section):
    model: str | None = Field(
        None,
        description="`silhouette` for animals under a fixed camera, `person` for people, a model's path from the "
        "study, or a bundled model's name. Absent: use the pose files.",
    )
    weights: str | None = Field(
        None, description="For `person`: BlazePose's `.task` file, or a folder of its two networks. Absent: download."
    )
    files: str | None = Field(
        None, description="Use only the pose files whose names match this pattern, such as `*shuffle1*`."
    )
    check_fit: bool | None = Field(
        None, description="`false` accepts a pose file that seems not to fit its video. Absent: that fails the clip."
    )
    candidates: int | None = Field(
        None, ge=1, le=limits.CANDIDATES_PER_FRAME, description="The most poses a model proposes in a frame."
    )
    esip: bool | None = Field(None, description="Whether a part model refines its candidates by the next frame.")
    enlarge: float | None = Field(None, gt=0, le=8, description="Scale frames by this before the model sees them.")
    onnx: OnnxSettings | None = Field(
        None,
        description="How to run a `model` that is an ONNX heatmap network.",
        examples=[{"keypoints": ["nose", "tail"], "mean": 0, "std": 255}],
    )
    python: str | None = Field(
        None, description="Your own detector in place of a model: `file.py:NAME` or `module:NAME`. Its code is run."
    )
    arguments: dict[str, JsonValue] | None = Field(None, description="Keyword arguments for the `python` detector.")
    reads: dict[str, str] | None = Field(
        None, description="More arguments for it: paths from the study of files, such as weights, whose content counts."
    )

    @property
    def from_pixels(self) -> bool:
        return self.model is not None or self.python is not None

    @model_validator(mode="after")
    def _each_has_an_effect(self) -> Self:
        if self.from_pixels and self.files is not None:
            raise ValueError("`files` has no effect with a model, which ignores pose files")
        if self.model is not None and self.python is not None:
            raise ValueError("give `model` or `python`, not both")
        for needed, names in {"model": ("candidates", "esip", "enlarge"), "python": ("arguments", "reads")}.items():
            for name in names:
                if getattr(self, needed) is None and getattr(self, name) is not None:
                    raise ValueError(f"`{name}` has no effect without `{needed}`")
        if self.weights is not None and self.model != PERSON:
            raise ValueError(f"`weights` has no effect unless `model` is `{PERSON}`")
        for name in ("candidates", "esip", "enlarge") if self.model == SILHOUETTE else ():
            if getattr(self, name) is not None:
                raise ValueError(f"`{name}` has no effect on `{SILHOUETTE}`")
        is_onnx = (self.model or "").lower().endswith(".onnx")
        if is_onnx and self.onnx is None:
            raise ValueError("an ONNX model needs `onnx:`, with its `keypoints`, `mean` and `std`")
        if self.onnx is not None and not is_onnx:
            raise ValueError("`onnx` has no effect unless `model` is an .onnx file")
        if self.python is not None and not re.fullmatch(r".+:\w+", self.python):
            raise ValueError("`python` must name a file or module and what in it makes the detector: `mine.py:Mine`")
        return self
