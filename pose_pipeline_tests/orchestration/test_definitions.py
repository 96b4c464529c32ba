import errno
import os
import random
import shutil
from itertools import pairwise, product

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest
from dagster.components.testing import create_defs_folder_sandbox
from duckdb import DuckDBPyRelation

from pose_pipeline import PoseStudyComponent, PoseStudyResource, build_definitions, connect
from pose_pipeline.lake.store import Lake
from pose_pipeline.study.cache.signatures import Budget
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.dagster_ui import LEAP_DAY, out_of_date
from pose_pipeline_tests.studies import add_clip, configure, rows, states, update, written

A, B, C = clip_key("a.mp4"), clip_key("day 2/b.mp4"), clip_key("c.mp4")


@pytest.fixture
def instance():
    with dg.instance_for_test() as instance:
        instance.add_dynamic_partitions("clips", [A])
        yield instance


def tick(study, instance, sensor="ingest"):
    definitions = build_definitions(study, "")
    with dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=definitions) as context:
        return definitions.resolve_sensor_def(sensor).evaluate_tick(context).run_requests


def schedule_tick(study, instance):
    definitions = build_definitions(study, "")
    with dg.build_schedule_context(instance, repository_def=definitions.get_repository_def()) as context:
        return definitions.resolve_schedule_def("ingest_on_schedule").evaluate_tick(context).run_requests


def ingest(study, instance, request):
    job = build_definitions(study, "").resolve_job_def("update_clip")
    checks = set(request.asset_check_keys)
    job = job.get_subset(asset_selection=set(request.asset_selection), asset_check_selection=checks)
    return job.execute_in_process(None, instance, request.partition_key, False, tags=request.tags)


def shown_out_of_date(study, instance):
    graph = build_definitions(study, "").resolve_asset_graph()
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    places = product(Study(study).paths.items(), STAGES)
    return {
        (path, name) for (key, path), name in places if resolver.get_status(dg.AssetKey(name), key).value != "FRESH"
    }


def page(instance, table, key):
    """The metadata on a partition's page: its latest materialization's, and that of the observations since."""
    asset = dg.AssetKey(table)
    (made,) = instance.fetch_materializations(dg.AssetRecordsFilter(asset, [key]), 1).records
    since = dg.AssetRecordsFilter(asset, [key], after_storage_id=made.storage_id)
    events = [made, *instance.fetch_observations(since, 100, ascending=True).records]
    return {name: entry.value for each in events for name, entry in each.asset_event.metadata.items()}


def execute(study, instance, key, **options):
    job = build_definitions(study, "").resolve_job_def("update_clip")
    return job.execute_in_process(instance=instance, partition_key=key, raise_on_error=False, **options)


def made(result):
    events = result.get_asset_materialization_events()
    reported = {event.asset_key.path[-1]: event.materialization.metadata for event in events}
    return {name: metadata for name, metadata in reported.items() if name != "recording"}


def test_the_graph(study):
    specs = build_definitions(study, "").resolve_all_asset_specs()
    parents = {spec.key.path[0]: {dep.asset_key.path[0] for dep in spec.deps} for spec in specs}
    chain = ["recording", "flow_fields", "detections", "trajectories", "limb_sequences", "poses"]
    assert all(parent in parents[child] for parent, child in pairwise(chain))
    assert parents["clips"] == {"frames", "clips_inputs"} and STAGES["poses"] in STAGES.with_upstream(["track_metrics"])
    assert {spec.partitions_def.name for spec in specs} == {"clips"}


def test_a_fresh_clip_reports_every_table_and_check_without_work(study, instance):
    result = execute(study, instance, A)
    assert set(made(result)) == set(STAGES)
    frames = made(result)["frames"]
    assert (frames["dagster/partition_row_count"].value, frames["work"].value) == (30, "none: it was already made")
    assert [column.name for column in frames["dagster/column_schema"].schema.columns][:3] == ["clip", "frame", "time_s"]
    assert all(500 < len(metadata["picture"].value) < 20_000 for metadata in made(result).values())
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True] * 5


def test_a_selection_makes_the_stale_tables_that_it_skipped(study, instance):
    tick(study, instance, "watch")
    configure(study, tracking={"count": 1})
    result = execute(study, instance, A, asset_selection=[dg.AssetKey("limb_sequences")])
    assert set(made(result)) == {"trajectories", "limb_sequences"}
    assert states(study)["a.mp4"] == "incomplete"
    emptied = page(instance, "poses", A)
    assert (emptied["state"], emptied["dagster/partition_row_count"]) == ("stale: waiting to be computed again", 0)


def test_ingestion_selects_and_reports_only_real_work(study, instance):
    tick(study, instance, "watch")
    configure(study, ingestion={"settle_s": 0}, zones={"left": {"rectangle": [0, 0, 160, 240]}})
    requests = tick(study, instance)
    assert [request.tags["recording"] for request in requests] == ["a.mp4", "day 2/b.mp4"]
    for request in requests:
        assert (request.asset_selection, request.asset_check_keys) == ([dg.AssetKey("zone_metrics")], [])
        assert set(made(ingest(study, instance, request))) == {"zone_metrics"}


@pytest.mark.parametrize("seed", range(3))
def test_dagsters_staleness_is_the_plans_after_any_edits_and_partial_runs(study, instance, seed):
    rng, settings = random.Random(seed), {}
    choices = {
        "tracking": [{}, {"count": 1}, {"smoothing": 3}],
        "zones": [{}, {"left": {"rectangle": [0, 0, 160, 240]}}],
        "flow": [{}, {"cell_px": 16}],
    }
    instance.add_dynamic_partitions("clips", [B])
    for _ in range(10):
        action, key, table = rng.randrange(6), rng.choice([A, B]), rng.choice(list(STAGES))
        if action == 0:
            section = rng.choice(list(choices))
            configure(study, **(settings := settings | {section: rng.choice(choices[section])}))
        elif action == 1:
            (study / "metadata.csv").write_text(f"path,fps\na.mp4,{rng.choice([10, 20])}\n")
        elif action == 2:
            Study(study).lake.remove(table, key)
        elif action == 3:
            update(study, table)  # Where Dagster does not hear of it.
        elif action == 4:
            instance.wipe_assets([dg.AssetKey(rng.choice([table, table, "recording"]))])
        else:
            assert execute(study, instance, key, asset_selection=[dg.AssetKey(table)]).success
        tick(study, instance, "watch")
        assert shown_out_of_date(study, instance) == out_of_date(study)


def test_a_large_file_that_a_tick_cannot_compare_makes_only_its_own_tables_doubtful(study, instance, monkeypatch):
    tick(study, instance, "watch")
    monkeypatch.setattr(Budget, "LARGEST_BYTES", 0)
    (study / "recordings" / "a.csv").touch()
    tick(study, instance, "watch")
    doubtful = shown_out_of_date(study, instance)
    assert ("a.mp4", "poses") in doubtful and ("a.mp4", "frames") not in doubtful
    assert "a.csv is new or was touched" in page(instance, "detections", A)["state"]
    assert execute(study, instance, A, asset_selection=[dg.AssetKey("frames")]).success
    assert shown_out_of_date(study, instance) == set()


def test_observing_a_clip_reports_what_is_stale_and_computes_nothing(study, instance):
    tick(study, instance, "watch")
    configure(study, tracking={"smoothing": 3})
    definitions, before = build_definitions(study, ""), written(study)
    job, source = definitions.resolve_implicit_global_asset_job_def(), dg.AssetKey("recording")
    job.execute_in_process(instance=instance, partition_key=A, asset_selection=[source])
    assert page(instance, "poses", A)["state"] == "stale: tracking.smoothing changed"
    job = job.get_subset(asset_selection=set(), asset_check_selection={dg.AssetCheckKey(source, "study_is_up_to_date")})
    (check,) = job.execute_in_process(instance=instance).get_asset_check_evaluations()
    assert (check.passed, check.description) == (False, "0 of 2 clips are up to date.")
    assert check.metadata["out of date"].records[0].data["recording"] == "a.mp4"
    assert written(study) == before
    assert all(instance.get_materialized_partitions(key) == {A, B} for key in (source, dg.AssetKey("poses_inputs")))


def test_the_buttons_that_name_no_partition_observe_and_check_every_clip(study, instance):
    (study / "metadata.csv").write_text("path,count\na.mp4,3\n")
    update(study)
    tick(study, instance, "watch")
    job = build_definitions(study, "").resolve_implicit_global_asset_job_def()
    counted = dg.AssetCheckKey(dg.AssetKey("poses"), "expected_count")
    result = job.get_subset(asset_selection=set(), asset_check_selection={counted}).execute_in_process(
        instance=instance
    )
    said = {each.partition: each for each in result.get_asset_check_evaluations() if each.asset_check_key == counted}
    assert {key: each.passed for key, each in said.items()} == {A: False, B: True, None: False}
    assert said[None].metadata["failing"].value == "a.mp4"
    configure(study, tracking={"smoothing": 3})
    job.execute_in_process(instance=instance, asset_selection=[dg.AssetKey("recording")])
    assert shown_out_of_date(study, instance) == out_of_date(study) != set()


def test_the_overview_follows_a_rename_and_names_archived_clips_and_stray_files(study, instance):
    tick(study, instance, "watch")
    (study / "recordings/day 2").rename(study / "recordings/day 3")
    tick(study, instance, "watch")
    assert set(instance.get_dynamic_partitions("clips")) == {A, clip_key("day 3/b.mp4")}
    update(study)
    (study / "recordings/a.mp4").rename(study / "a.mp4")
    (study / "metadata.csv").write_text("path,group\nday 3/b.mp4,control\nnowhere.mp4,treated\n")
    update(study)
    tick(study, instance, "watch")
    check = dg.AssetCheckKey(dg.AssetKey("recording"), "study_is_up_to_date")
    said = instance.get_latest_asset_check_evaluation_record(check).evaluation
    assert (said.passed, said.severity.value) == (False, "WARN")
    assert said.description.startswith("2 of 2 clips are up to date.\nArchived (1 clip): a.mp4 (the recording is gone")
    assert "nowhere.mp4" in said.description


def test_a_labs_assets_take_tables_as_relations_arrow_tables_and_data_frames(study, instance):
    clips = dg.DynamicPartitionsDefinition(name="clips")

    @dg.asset(partitions_def=clips)
    def joined(poses, clips: DuckDBPyRelation):
        return poses.join(clips, "clip").aggregate("path, count(*)").fetchall()

    @dg.asset(partitions_def=clips)
    def arrow(frames: pa.Table):
        return frames.num_rows

    @dg.asset
    def everything(track_metrics: pd.DataFrame, pose_study: PoseStudyResource):
        return sorted(set(track_metrics["clip"])), len(pose_study.connect().table("track_metrics"))

    definitions = dg.Definitions.merge(build_definitions(study, ""), dg.Definitions([joined, arrow, everything]))
    job = definitions.resolve_implicit_global_asset_job_def()
    instance.add_dynamic_partitions("clips", [B])
    configure(study, tracking={"count": 1})
    selection = [joined.key, arrow.key, dg.AssetKey("poses")]
    result = job.execute_in_process(instance=instance, partition_key=A, asset_selection=selection)
    assert result.output_for_node("joined") == [
        ("a.mp4", rows(study, f"SELECT count(*) FROM poses WHERE clip = '{A}'")[0][0])
    ]
    assert result.output_for_node("arrow") == 30 and "poses" in made(result)
    assert ("a.mp4", "poses") not in shown_out_of_date(study, instance)
    update(study)
    assert job.execute_in_process(instance=instance, asset_selection=[everything.key]).output_for_node(
        "everything"
    ) == ([A, B], 2)

    Study(study).lake.remove("frames", B)
    with pytest.raises(dg.Failure, match=r"day 2/b\.mp4 has no frames yet"):
        job.execute_in_process(instance=instance, partition_key=B, asset_selection=[arrow.key])


def test_an_io_error_is_retried_and_a_bad_input_is_not(study, instance, monkeypatch):
    write, faults = Lake.write, []

    def flaky(lake, table, *rest):
        if table.name == "poses" and faults:
            raise faults.pop()
        write(lake, table, *rest)

    monkeypatch.setattr(Lake, "write", flaky)
    monkeypatch.setattr("pose_pipeline.orchestration.assets._RETRY_WAITS_S", (0, 0))
    configure(study, ingestion={"settle_s": 0})
    for count, succeeds in ((2, True), (3, False)):
        faults += [OSError(errno.EIO, "Input/output error")] * count
        Study(study).lake.remove("poses", A)
        assert ingest(study, instance, *tick(study, instance)).success == succeeds and not faults
    assert states(study)["a.mp4"] == "failed"
    assert ingest(study, instance, *tick(study, instance)).success  # The sensor asks again, with nothing changed.

    (study / "recordings" / "a.mp4").write_text("not a video")
    result = ingest(study, instance, *tick(study, instance))
    assert not result.success and result.retry_attempts_for_node("tables") == 0 and tick(study, instance) == []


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
    evaluations = execute(study, instance, A).get_asset_check_evaluations()
    assert [check.passed for check in evaluations] == [False] * 5
    assert "coverage is 0.667" in page(instance, "poses", A)["checks"]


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
    assert made(execute(study, instance, C))["flow_fields"]["work"].value == "none: it was already made"
    assert tick(study, instance) == []


def test_a_killed_run_is_asked_for_again_but_not_over_and_over(study, instance):
    add_clip(study, "c.mp4", seed=2)
    configure(study, ingestion={"settle_s": 0})
    (study / ".pose-pipeline" / "running").mkdir()
    for _ in range(2):
        (request,) = tick(study, instance)
        run = instance.add_run(dg.DagsterRun("update_clip", status=dg.DagsterRunStatus.STARTED, tags=request.tags))
        tick(study, instance, "watch")
        assert tick(study, instance) == []
        (study / ".pose-pipeline" / "running" / run.run_id).touch()
        tick(study, instance, "watch")
        configure(study, ingestion={"settle_s": 0, "schedule": LEAP_DAY})  # What was begun is finished even so.
    assert tick(study, instance) == []
    assert [request.partition_key for request in schedule_tick(study, instance)] == [C]


def test_work_is_not_asked_for_again_while_its_run_is_being_cancelled(study, instance):
    add_clip(study, "c.mp4", seed=2)
    configure(study, ingestion={"settle_s": 0})
    (request,) = tick(study, instance)
    status = dg.DagsterRunStatus.CANCELING
    instance.run_storage.add_run(dg.DagsterRun("update_clip", tags=request.tags, status=status))
    assert tick(study, instance) == []


def test_checks_that_an_edit_overtook_are_reported_when_it_is_undone(study, instance):
    requests = tick(study, instance, "watch")
    assert {request.partition_key for request in requests} == {A, B}
    configure(study, tracking={"smoothing": 3})
    assert all(ingest(study, instance, request).success for request in requests)
    assert tick(study, instance, "watch") == []
    configure(study)
    requests = tick(study, instance, "watch")
    assert {request.partition_key for request in requests} == {A, B}
    assert all(ingest(study, instance, request).get_asset_check_evaluations() for request in requests)
    assert tick(study, instance, "watch") == []


def test_a_schedule_takes_the_sensors_place(study, instance):
    add_clip(study, "c.mp4", seed=2)
    configure(study, ingestion={"schedule": "0 2 * * *", "timezone": "Asia/Tokyo", "settle_s": 0})
    assert tick(study, instance) == []
    definitions = build_definitions(study, "")
    schedule = definitions.resolve_schedule_def("ingest_on_schedule")
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 2 * * *", "Asia/Tokyo")
    assert [request.partition_key for request in schedule_tick(study, instance)] == [C]


def test_the_sensor_makes_up_for_a_scheduled_tick_that_a_mistake_spoiled(study, instance):
    add_clip(study, "c.mp4", seed=2)
    configure(study, ingestion={"schedule": LEAP_DAY, "settle_s": 0})
    assert tick(study, instance) == []
    configure(study, ingestion={"schedule": LEAP_DAY, "settle_s": 0}, trackng={})
    with pytest.raises(dg.DagsterError) as raised:
        schedule_tick(study, instance)
    assert "did you mean tracking" in str(raised.value.__cause__)
    configure(study, ingestion={"schedule": LEAP_DAY, "settle_s": 0})
    assert [request.partition_key for request in tick(study, instance)] == [C]
    assert tick(study, instance) == []


def test_a_worker_with_other_code_refuses_the_run(study, instance, monkeypatch):
    configure(study, tracking={"count": 1})
    monkeypatch.setattr("pose_pipeline.orchestration.code_identity.CODE", "an older version")
    result = execute(study, instance, A)
    assert "other pose-pipeline code" in result.get_step_failure_events()[0].step_failure_data.error.message
    assert not made(result) and states(study)["a.mp4"] == "incomplete"
