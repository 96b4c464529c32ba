"""A study as a Dagster Component."""

import dagster as dg
from pydantic import Field

from pose_pipeline.orchestration.definitions import build_definitions


class PoseStudyComponent(dg.Component, dg.Model, dg.Resolvable):
    """A pose-pipeline study: its tables as assets partitioned by clip, with their checks and ingestion."""

    study: str = Field(description="The study's folder; a relative path starts from the project's root.")
    name: str | None = Field(None, description="The prefix of its assets. Absent: the folder's name.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_definitions(context.project_root / self.study, self.name)
