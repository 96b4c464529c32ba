import os
import shutil
from itertools import pairwise

import dagster as dg
import pytest
from dagster.components.testing import create_defs_folder_sandbox

from pose_pipeline import PoseStudyComponent, build_definitions, connect
from pose_pipeline.orchestration.names import PARTITION_TAG, PLAN_TAG
from pose_pipeline.pipeline.clip import clip_key
from pose_pipeline.pipeline.graph import STAGES, with_upstream
from pose_pipeline.pipeline.study import Study
from pose_pipeline_tests.studies import add_clip, configure, states, update

A, C = clip_key("a.mp4"), clip_key("c.mp4")


@pytest.fixture
def instance():
    with dg.instance_for_test() as instance:
        instance.add_dynamic_partitions("clips", [A])
        yield instance


def tick(study, instance):
    definitions = build_definitions(study, "")
    with dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=definitions) as context:
        return definitions.resolve_sensor_def("ingest").evaluate_tick(context).run_requests


def execute(study, instance, key, **options):
    job = build_definitions(study, "").resolve_job_def("update_clip")
    return job.execute_in_process(instance=instance, partition_key=key, raise_on_error=False, **options)


def made(result):
    events = result.get_asset_materialization_events()
    return {event.asset_key.path[-1]: event.materialization.metadata for event in events}


def test_the_graph(study):
    specs = build_definitions(study, "").resolve_all_asset_specs()
    parents = {spec.key.path[0]: {dep.asset_key.path[0] for dep in spec.deps} for spec in specs}
    chain = ["recording", "frames", "flow_fields", "detections", "trajectories", "limb_sequences", "poses"]
    assert all(parent in parents[child] for parent, child in pairwise(chain))
    assert parents["clips"] == {"frames"} and STAGES["poses"] in with_upstream(["track_metrics"])
    assert {spec.partitions_def.name for spec in specs if spec.key.path != ["recording"]} == {"clips"}


def test_a_fresh_clip_reports_every_table_and_check_without_work(study, instance):
    result = execute(study, instance, A)
    assert set(made(result)) == set(STAGES)
    frames = made(result)["frames"]
    assert (frames["dagster/partition_row_count"].value, frames["work"].value) == (30, "none: it was fresh")
    assert [column.name for column in frames["dagster/column_schema"].schema.columns][:3] == ["clip", "frame", "time_s"]
    assert all(500 < len(metadata["picture"].value) < 20_000 for metadata in made(result).values())
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True] * 5


def test_a_selection_makes_the_stale_tables_that_it_skipped(study, instance):
    configure(study, tracking={"count": 1})
    result = execute(study, instance, A, asset_selection=[dg.AssetKey("limb_sequences")])
    assert set(made(result)) == {"trajectories", "limb_sequences"}
    assert states(study)["a.mp4"] == "incomplete"


def test_checks_fail_on_poor_poses(study, instance):
    (study / "metadata.csv").write_text("path,count\na.mp4,3\n")
    update(study)
    opened = Study(study)
    poses = opened.lake.open("poses", A)
    rows = poses.between(0, 20).to_pydict()
    rows["time_s"][0] = 9
    rows["x"][::25] = [900] * len(rows["x"][::25])
    opened.lake.write(STAGES["poses"].table, A, [rows], poses.stamp)
    opened.lake.remove("checks", A)
    assert [check.passed for check in execute(study, instance, A).get_asset_check_evaluations()] == [False] * 5


def test_several_studies_and_a_labs_own_asset_share_a_deployment(study, tmp_path):
    other = shutil.copytree(study, tmp_path / "other study")

    @dg.asset(deps=[dg.AssetKey(["study", "track_metrics"])])
    def track_count():
        return connect(study).sql("SELECT count(*) FROM track_metrics").fetchall()[0][0]

    merged = dg.Definitions.merge(build_definitions(study), build_definitions(other), dg.Definitions([track_count]))
    dg.Definitions.validate_loadable(merged)
    assert dg.AssetKey(["other_study", "poses"]) in merged.resolve_all_asset_keys()
    assert dg.materialize([track_count]).output_for_node("track_count") == 4


def test_the_component_loads_from_yaml(study):
    with create_defs_folder_sandbox() as sandbox:
        contents = {"type": "pose_pipeline.PoseStudyComponent", "attributes": {"study": str(study), "name": "maze"}}
        folder = sandbox.scaffold_component(PoseStudyComponent, defs_yaml_contents=contents)
        with sandbox.load_component_and_build_defs(folder) as (_, definitions):
            assert dg.AssetKey(["maze", "poses"]) in definitions.resolve_all_asset_keys()


def test_the_sensor_waits_for_a_copy_and_for_a_change_after_a_failure(study, instance):
    add_clip(study, "c.mp4", seed=2)
    predictions = (study / "recordings" / "c.csv").rename(study / "c.csv")
    os.utime(study / "recordings" / "c.mp4", (0, 0))  # Copying tools set the date back.
    configure(study, ingestion={"settle_s": 3600})
    assert tick(study, instance) == []

    configure(study, ingestion={"settle_s": 0})
    assert [request.partition_key for request in tick(study, instance)] == [C]
    assert not execute(study, instance, C).success
    assert tick(study, instance) == []

    predictions.rename(study / "recordings" / "c.csv")
    assert [request.partition_key for request in tick(study, instance)] == [C]
    assert made(execute(study, instance, C))["flow_fields"]["work"].value == "none: it was fresh"
    assert tick(study, instance) == []


def test_a_killed_run_is_asked_for_again_but_not_for_ever(study, instance):
    add_clip(study, "c.mp4", seed=2)
    configure(study, ingestion={"settle_s": 0})
    (study / ".pose-pipeline" / "running").mkdir()
    for _ in range(3):
        (request,) = tick(study, instance)
        tags = {PARTITION_TAG: C, PLAN_TAG: request.tags[PLAN_TAG]}
        run = instance.add_run(dg.DagsterRun("update_clip", status=dg.DagsterRunStatus.STARTED, tags=tags))
        assert tick(study, instance) == []
        (study / ".pose-pipeline" / "running" / run.run_id).touch()
    assert tick(study, instance) == []
    assert states(study)["c.mp4"] == "failed"


def test_a_schedule_takes_the_sensors_place(study, instance):
    add_clip(study, "c.mp4", seed=2)
    configure(study, ingestion={"schedule": "0 2 * * *", "timezone": "Asia/Tokyo", "settle_s": 0})
    assert tick(study, instance) == []
    definitions = build_definitions(study, "")
    schedule = definitions.resolve_schedule_def("ingest_on_schedule")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 2 * * *", "Asia/Tokyo")
    with dg.build_schedule_context(instance, repository_def=definitions.get_repository_def()) as context:
        assert [request.partition_key for request in schedule.evaluate_tick(context).run_requests] == [C]


def test_a_worker_with_other_code_refuses_the_run(study, instance, monkeypatch):
    configure(study, tracking={"count": 1})
    monkeypatch.setattr("pose_pipeline.orchestration.code_identity.CODE", "an older version")
    result = execute(study, instance, A)
    assert "other pose-pipeline code" in result.get_step_failure_events()[0].step_failure_data.error.message
    assert not made(result) and states(study)["a.mp4"] == "incomplete"
