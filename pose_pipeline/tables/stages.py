"""Every stage, each after those that it comes from."""

from pose_pipeline.engine.stage import Stages
from pose_pipeline.tables.evaluation import labels, point_errors, pose_matches
from pose_pipeline.tables.ingest import clips, detections, flow_fields, frames, landmarks, skeletons
from pose_pipeline.tables.metrics import centres, contact_metrics, track_metrics, zone_metrics
from pose_pipeline.tables.tracking import checks, doubtful_moments, limb_sequences, poses, trajectories

STAGES = Stages(
    module.STAGE
    for module in (
        *(frames, clips, flow_fields, detections, skeletons, landmarks),
        *(trajectories, limb_sequences, poses, doubtful_moments, checks),
        *(centres, track_metrics, zone_metrics, contact_metrics),
        *(labels, pose_matches, point_errors),
    )
)
