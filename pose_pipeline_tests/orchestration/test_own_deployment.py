"""A lab's own instance, daemon and assets, with nothing of ours but `build_definitions`."""

import os
import sys
from pathlib import Path

import dagster as dg

from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline_tests.dagster_ui import LEAP_DAY
from pose_pipeline_tests.processes import running, wait_for
from pose_pipeline_tests.studies import add_clip, command, configure, rows

DEFINITIONS = """
import dagster as dg
from pose_pipeline import build_definitions

@dg.asset(
    ins={{"poses": dg.AssetIn(key_prefix="maze")}},
    partitions_def=dg.DynamicPartitionsDefinition(name="maze_clips"),
    automation_condition=dg.AutomationCondition.eager(),
)
def points(poses):
    return dg.MaterializeResult(metadata={{"rows": len(poses)}})

automation = dg.AutomationConditionSensorDefinition(
    "automation", target=[points], minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING
)
defs = dg.Definitions.merge(
    build_definitions({study!r}, name="maze"),
    dg.Definitions([points], sensors=[automation], executor=dg.in_process_executor),
)
"""


def test_an_eager_asset_runs_exactly_when_its_clips_poses_changed(tmp_path):
    study, home = tmp_path / "study", tmp_path / "home"
    study.mkdir()
    home.mkdir()
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
    (home / "lab.py").write_text(DEFINITIONS.format(study=str(study)))
    configure(study, ingestion={"settle_s": 0})
    instance = dg.DagsterInstance.from_config(str(home))
    a, b = clip_key("a.mp4"), clip_key("b.mp4")

    def reported(*asset):
        records = instance.fetch_materializations(dg.AssetKey(asset), 100, ascending=True).records
        return [record.asset_materialization for record in records]

    def automation_ticks():
        found = [state for state in instance.all_instigator_state() if state.instigator_name == "automation"]
        ticks = [tick for state in found for tick in instance.get_ticks(state.instigator_origin_id, state.selector_id)]
        return max((tick.tick_id for tick in ticks if tick.status.value != "STARTED"), default=0)

    def woken():
        """The partitions that the lab's asset has run for, once the automation has seen all that happened."""
        runs = None
        while runs != (runs := instance.get_runs_count()):  # `watch` may yet start a run that reports the checks.
            for _ in range(2):
                wait_for(lambda: all(run.is_finished for run in instance.get_runs()))
                wait_for(lambda seen=automation_ticks(): automation_ticks() > seen)  # noqa: B008
        return sorted(each.partition for each in reported("points"))

    daemon = Path(sys.executable).with_name("dagster-daemon"), "run", "-f", "lab.py", "--log-level", "warning"
    with running(*daemon, cwd=home, env=os.environ | {"DAGSTER_HOME": str(home)}):
        wait_for(automation_ticks)
        add_clip(study, "a.mp4")
        add_clip(study, "b.mp4", seed=1, frames=20)
        wait_for(lambda: len(reported("points")) == 2)
        counted = {each.partition: each.metadata["rows"].value for each in reported("points")}
        assert counted == dict(rows(study, "SELECT clip, count(*) FROM poses GROUP BY clip"))

        zones = {"left": {"rectangle": [0, 0, 160, 240]}}
        configure(study, ingestion={"settle_s": 0}, zones=zones)
        wait_for(lambda: len(reported("maze", "zone_metrics")) == 4)
        assert woken() == [a, b] and len(reported("maze", "poses")) == 2

        # The deployment hears of `run`'s work: at once if it is recorded there, and else from the `watch` sensor.
        for count, (path, there) in enumerate(
            {"a.mp4": ["--dagster-home", home, "--name", "maze"], "b.mp4": []}.items()
        ):
            configure(study, ingestion={"schedule": LEAP_DAY}, recordings={path: {"tracking": {"count": 1}}})
            assert command("run", path, "--study", study, *there).returncode == 0
            assert not there or len(reported("maze", "poses")) == 3
            wait_for(lambda count=count: len(reported("points")) == 3 + count)
        assert woken() == [a, a, b, b]
