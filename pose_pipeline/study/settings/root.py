"""The sections of `pose.yaml`."""

from pydantic import Field

from pose_pipeline.study.settings.analysis import AnalysisSettings, Zones
from pose_pipeline.study.settings.detector import DetectorSettings
from pose_pipeline.study.settings.evaluation import EvaluationSettings
from pose_pipeline.study.settings.ingestion import IngestionSettings
from pose_pipeline.study.settings.section import Section
from pose_pipeline.study.settings.shapes import Shape
from pose_pipeline.study.settings.skeleton import SkeletonSettings
from pose_pipeline.study.settings.tracking import TrackingSettings
from pose_pipeline.study.settings.video import FlowSettings, VideoSettings


class Settings(Section):
    """What applies to a recording. Any of it may differ by recording, under `recordings:`."""

    detector: DetectorSettings = Field(default_factory=DetectorSettings, description="Where candidates come from.")
    tracking: TrackingSettings = Field(default_factory=TrackingSettings, description="How candidates become tracks.")
    skeleton: SkeletonSettings = Field(default_factory=SkeletonSettings, description="How keypoints are joined.")
    arena: Shape | None = Field(
        None,
        description="Detections centred outside this outline are ignored. `pose-pipeline draw` lets you draw it.",
        examples=[{"circle": [320, 240, 220]}],
    )
    zones: Zones = Field(
        default_factory=dict,
        description="Named outlines to measure time in: each a `rectangle` [left, top, right, bottom], "
        "a `circle` [x, y, radius] or a `polygon` [[x, y], …], in pixels.",
        examples=[{"centre": {"rectangle": [200, 120, 440, 360]}}],
    )
    px_per_mm: float | None = Field(None, gt=0, description="The image's scale, where `metadata.csv` gives none.")
    analysis: AnalysisSettings = Field(default_factory=AnalysisSettings, description="How metrics are defined.")
    video: VideoSettings = Field(default_factory=VideoSettings, description="How recordings are read.")
    flow: FlowSettings = Field(default_factory=FlowSettings, description="Optical flow.")
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings, description="Scoring against labels.")


class StudySettings(Settings):
    """The whole file."""

    ingestion: IngestionSettings = Field(default_factory=IngestionSettings, description="When `ui` looks for work.")
    recordings: dict[str, dict[str, object]] = Field(
        default_factory=dict,
        description="Other settings for some recordings: a path, folder or pattern, and under it any sections above.",
    )
