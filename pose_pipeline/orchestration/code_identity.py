"""Making sure that the process that does a run has the code of the one that planned it."""

import dagster as dg

from pose_pipeline.study.cache.code import CODE

CODE_TAG = "pose_pipeline/code"


def refuse_other_code(context: dg.AssetExecutionContext) -> None:
    """The planner's op tags reach a worker in the job snapshot stored with the run, whoever launched that run."""
    if context.run.job_snapshot_id is None:
        return
    planned = context.instance.get_job_snapshot(context.run.job_snapshot_id).get_node_def_snap(context.op_def.name)
    if (planner := planned.tags.get(CODE_TAG)) != CODE:
        raise dg.Failure(
            f"This worker has other pose-pipeline code ({CODE}) than the process that planned the run ({planner}). "
            "Install one version everywhere, then restart the workers, the daemon and the web server.",
            allow_retries=False,
        )
