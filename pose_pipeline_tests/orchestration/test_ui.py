"""`ui` with the real daemon, and Dagster's pages in Chromium."""

import re
import shutil
from contextlib import contextmanager

import dagster as dg
from playwright.sync_api import expect, sync_playwright

from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline_tests.dagster_ui import DagsterUi
from pose_pipeline_tests.processes import POSE_PIPELINE, free_port, graphql, is_listening, running, wait_for
from pose_pipeline_tests.studies import add_clip, command, configure, rows, states, written

PATIENCE_MS = 60_000
SCHEDULES = "{repositoriesOrError {... on RepositoryConnection {nodes {schedules {cronSchedule}}}}}"


@contextmanager
def browser_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.set_default_timeout(PATIENCE_MS)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        yield page


def test_ingestion_and_a_backfill_from_the_browser(study, tmp_path):
    configure(study, ingestion={"settle_s": 1})
    add_clip(tmp_path, "c.mp4", seed=2)
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    with running(*POSE_PIPELINE, "ui", "--study", study, "--port", port) as ui, browser_page() as page:
        wait_for(lambda: is_listening(port))
        assert "already running" in command("ui", "--study", study, "--port", free_port()).stderr

        shutil.copytree(tmp_path / "recordings", study / "recordings", dirs_exist_ok=True)
        instance = dg.DagsterInstance.from_config(str(study / ".pose-pipeline" / "dagster"))
        ingested = dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS], tags={"recording": "c.mp4"})
        wait_for(lambda: instance.get_runs(ingested))
        assert rows(study, "SELECT count(*) FROM track_metrics JOIN clips USING (clip) WHERE path = 'c.mp4'") == [(2,)]

        # With a schedule for a leap day, the sensor leaves stale clips to the backfill.
        stale = {"a.mp4": {"tracking": {"count": 1}}}
        configure(study, ingestion={"schedule": "0 0 29 2 *"}, recordings=stale)
        wait_for(lambda: "0 0 29 2 *" in str(graphql(port, SCHEDULES)))
        before = written(study)
        DagsterUi(study, port).wait_for_tick("watch", "SKIPPED", "Out of date (1 clip)")

        def shows_the_change():
            """A tick leaves a clip that a run holds to the next tick, and an open page does not refresh itself."""
            page.goto(f"{address}/assets/trajectories?view=partitions&partition={clip_key('a.mp4')}")
            return "stale" in page.get_by_role("row", name=re.compile("^state ")).first.inner_text()

        wait_for(shows_the_change, patience_s=40, every_s=2)
        expect(page.get_by_text("Unsynced")).to_be_visible(timeout=PATIENCE_MS)
        expect(page.get_by_role("row", name="state stale: tracking.count changed")).to_be_visible()
        page.goto(f"{address}/assets/recording?view=checks")
        expect(page.get_by_role("cell", name="a.mp4", exact=True).first).to_be_visible(timeout=PATIENCE_MS)
        page.goto(f"{address}/locations/pose_pipeline/jobs/update_clip")
        expect(page.get_by_text("flow_fields").first).to_be_visible(timeout=PATIENCE_MS)
        page.screenshot(path=tmp_path / "graph.png")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
        page.screenshot(path=tmp_path / "partitions.png")
        page.get_by_role("button", name="Launch backfill").click()
        (backfill,) = wait_for(instance.get_backfills)
        wait_for(lambda: instance.get_backfill(backfill.backfill_id).status.value.startswith(("COMPLETED", "FAILED")))
        assert instance.get_backfill(backfill.backfill_id).status.value == "COMPLETED_SUCCESS"
        assert len(instance.get_runs(dg.RunsFilter.for_backfill(backfill.backfill_id))) == 3

        rewritten = {place for place, when in written(study).items() if before[place] != when}
        assert {key for key, _ in rewritten} == {clip_key("a.mp4")}
        assert {"trajectories", "poses"} <= {table for _, table in rewritten}
        assert not {"frames", "flow_fields", "detections"} & {table for _, table in rewritten}
        assert set(states(study).values()) == {"complete"}

        page.goto(f"{address}/assets/poses?view=partitions&partition={clip_key('c.mp4')}")
        ((count,),) = rows(study, f"SELECT count(*) FROM poses WHERE clip = '{clip_key('c.mp4')}'")
        expect(page.get_by_role("row", name=f"partition_row_count {count}")).to_be_visible(timeout=PATIENCE_MS)
        page.get_by_text("Show Table Schema").click()
        expect(page.get_by_role("dialog")).to_contain_text("confidence")
        page.keyboard.press("Escape")
        page.get_by_text("Show Markdown").click()
        expect(page.get_by_role("img", name="poses")).to_have_js_property("naturalWidth", 240)
        page.screenshot(path=tmp_path / "partition.png")

        ui.terminate()
        assert ui.wait() == 0 and not is_listening(port)
