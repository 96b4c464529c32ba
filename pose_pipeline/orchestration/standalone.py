"""The code location of a deployment that holds one study: the one named by `POSE_PIPELINE_STUDY`."""

import os

import dagster as dg

from pose_pipeline.orchestration.definitions import build_definitions


@dg.definitions
def definitions() -> dg.Definitions:
    study = build_definitions(os.environ.get("POSE_PIPELINE_STUDY", "."), name="")
    return dg.Definitions.merge(study, dg.Definitions(executor=dg.in_process_executor))
