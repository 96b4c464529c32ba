"""The Dagster instance that `run` and `ui` share, kept inside the study."""

import re
from pathlib import Path

import dagster as dg
import yaml

from pose_pipeline.core.files import replacing
from pose_pipeline.core.threads import cores
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study


def open_instance(study: Study) -> dg.DagsterInstance:
    """The study's own instance, with its settings written and its databases made."""
    home = study.state_folder / "dagster"
    if re.search(r"\?|%[0-9A-Fa-f]{2}", str(home)):  # Dagster puts the path in a URL without escaping it.
        home = Path.home() / ".cache" / "pose-pipeline" / clip_key(f"{study.folder}.study", ascii_only=True)

    def ours(module: str, name: str, **config: str) -> dict[str, object]:
        return {"module": f"{__package__}.{module}", "class": name, "config": config}

    settings = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "run_storage": ours("storage", "RunStorage", base_dir=str(home / "history")),
        "event_log_storage": ours("storage", "EventLogStorage", base_dir=str(home / "history")),
        "run_launcher": ours("launcher", "WorkerLauncher", study=str(study.folder), log=str(home / "workers.log")),
        "concurrency": {"runs": {"max_concurrent_runs": cores()}},
        "run_monitoring": {"enabled": True},
        # A run that was killed is started again. One that failed on its input would only fail again.
        "run_retries": {"enabled": True, "max_retries": 2, "retry_on_asset_or_op_failure": False},
        "python_logs": {"python_log_level": "WARNING"},
        "retention": {"sensor": {"purge_after_days": {"skipped": 1, "failure": 7}}},
        # Capturing a step's output starts helper processes for every clip, and the steps print nothing.
        "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
    }
    with study.lock("dagster"):  # Processes that create the databases at once corrupt them.
        for old in home.glob("history/runs/index.db*"):  # The assets' history, where Dagster's stock storage keeps it.
            old.replace(home / "history" / old.name.replace("index", "event_log"))
        with replacing(home / "dagster.yaml") as partial:
            partial.write_text(yaml.safe_dump(settings))
        return dg.DagsterInstance.from_config(str(home))
