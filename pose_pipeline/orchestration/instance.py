"""The Dagster instance that `run` and `ui` share, kept inside the study."""

import re
from pathlib import Path

import dagster as dg
import yaml

from pose_pipeline.core.files import replacing
from pose_pipeline.core.threads import cores
from pose_pipeline.pipeline.clip import clip_key
from pose_pipeline.pipeline.study import Study


def prepare_home(study: Study) -> Path:
    """The instance's folder, with its settings written and its databases made."""
    home = study.state_folder / "dagster"
    if re.search(r"\?|%[0-9A-Fa-f]{2}", str(home)):  # Dagster puts the path in a URL without escaping it.
        home = Path.home() / ".cache" / "pose-pipeline" / clip_key(f"{study.folder}.study")
    settings = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "concurrency": {"runs": {"max_concurrent_runs": cores()}},
        "python_logs": {"python_log_level": "WARNING"},
        "run_monitoring": {"enabled": True},
        # A short clip is done well within the usual 5 s. A laptop that slept finds its code server gone.
        "run_queue": {"dequeue_interval_seconds": 1, "max_user_code_failure_retries": 3},
        "retention": {"sensor": {"purge_after_days": {"skipped": 1}}},
        # Capturing a step's output starts helper processes for every clip, and the steps print nothing.
        "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
    }
    with study.lock("dagster"):  # Processes that create the databases at once corrupt them.
        with replacing(home / "dagster.yaml") as partial:
            partial.write_text(yaml.safe_dump(settings))
        with open_instance(home) as instance:
            instance.get_runs(limit=1)
            instance.get_dynamic_partitions("clips")
            instance.all_instigator_state()
    return home


def open_instance(home: Path) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(home))
