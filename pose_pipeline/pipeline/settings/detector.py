"""Where candidate poses come from."""

from typing import Self

from pydantic import Field, model_validator

from pose_pipeline.core import limits
from pose_pipeline.pipeline.settings.section import Section


class DetectorSettings(Section):
    model: str | None = Field(
        None, description="A model's path from the study, or a bundled model's name. Absent: use the pose files."
    )
    files: str | None = Field(
        None, description="Use only the pose files whose names match this pattern, such as `*shuffle1*`."
    )
    candidates: int | None = Field(
        None, ge=1, le=limits.CANDIDATES_PER_FRAME, description="The most poses a model proposes in a frame."
    )
    esip: bool | None = Field(None, description="Whether a part model refines its candidates by the next frame.")
    enlarge: float | None = Field(None, gt=0, le=8, description="Scale frames by this before the model sees them.")

    @property
    def from_pixels(self) -> bool:
        return self.model is not None

    @model_validator(mode="after")
    def _each_has_an_effect(self) -> Self:
        if self.from_pixels and self.files is not None:
            raise ValueError("`files` has no effect with a model, which ignores pose files")
        for name in ("candidates", "esip", "enlarge"):
            if not self.from_pixels and getattr(self, name) is not None:
                raise ValueError(f"`{name}` has no effect without a `model`")
        return self
