"""How recordings are read."""

from pydantic import Field

from pose_pipeline.study.settings.section import Section


class VideoSettings(Section):
    fps: float | None = Field(
        None,
        gt=0,
        description="Frames a second, for what has no clock: folders of images, and pose files without their video.",
    )


class FlowSettings(Section):
    cell_px: int = Field(8, ge=4, le=64, multiple_of=4, description="The spacing of the stored flow's grid.")
    skip_still: bool = Field(True, description="Compute flow only where the picture changes; elsewhere it is zero.")
