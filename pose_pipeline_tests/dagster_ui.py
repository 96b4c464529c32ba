"""A real `pose-pipeline ui`, asked what its pages show through the queries that those pages make."""

import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager

from pose_pipeline.engine.plan import plan_clip
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.processes import POSE_PIPELINE, free_port, graphql, is_listening, running, wait_for

LEAP_DAY = "0 0 29 2 *"
"""A schedule that keeps the sensor from ingesting, and never ticks during a test."""
LOCATION = {"repositoryLocationName": "pose_pipeline", "repositoryName": "__repository__"}
_TABLES = """query($keys: [String!]) {assetNodes {
    assetKey {path} isMaterializable staleStatusByPartition(partitions: $keys)
    assetPartitionStatuses {... on DefaultPartitionStatuses {failedPartitions}}
}}"""
_TICKS = """query($selector: InstigationSelector!) {instigationStateOrError(instigationSelector: $selector) {
    ... on InstigationState {ticks {status skipReason runIds error {message errorChain {error {message}}}}}
}}"""
_RUNS = "{runsOrError {... on Runs {results {id status tags {key value}}}}}"
_CHECKS = """query($key: AssetKeyInput!) {assetNodeOrError(assetKey: $key) {... on AssetNode {
    assetChecksOrError {... on AssetChecks {checks {name partitionStatuses {... on AssetCheckDefaultPartitionStatuses {
        succeededPartitions failedPartitions executionFailedPartitions
    }}}}}
}}}"""


def out_of_date(study):
    """The (path, table) pairs that `status` calls stale or failed."""
    opened = Study(study)
    plans = (plan_clip(STAGES, opened, clip) for clip in opened.all_clips)
    return {(plan.path, name) for plan in plans for name, table in plan.tables.items() if table.needs_work}


class DagsterUi:
    def __init__(self, study, port, process=None, output=None):
        self.study, self.port, self.process, self._output = study, port, process, output
        self.address = f"http://127.0.0.1:{port}"

    def out_of_date(self):
        """The (path, table) pairs that are shown as unsynced, missing or failed."""
        paths = Study(self.study).paths
        shown = set()
        for node in graphql(self.port, _TABLES, keys=list(paths))["assetNodes"]:
            failed = node["assetPartitionStatuses"].get("failedPartitions", ())
            for key, status in zip(paths, node["staleStatusByPartition"], strict=True):
                if node["isMaterializable"] and (status != "FRESH" or key in failed):
                    shown.add((paths[key], node["assetKey"]["path"][-1]))
        return shown

    def wait_until_idle_and_true(self):
        """What is out of date, once no run is under way and the UI agrees with `status`."""
        wait_for(
            lambda: not self.runs("QUEUED", "STARTING", "STARTED") and self.out_of_date() == out_of_date(self.study)
        )
        return self.out_of_date()

    def ticks(self, name):
        """The ticks that have ended, newest first, each with its `words`."""
        state = graphql(self.port, _TICKS, selector={**LOCATION, "name": name})["instigationStateOrError"]
        ended = [tick for tick in state.get("ticks", ()) if tick["status"] != "STARTED"]
        return [tick | {"words": f"{tick['skipReason'] or ''}{tick['error'] or ''}"} for tick in ended]

    def wait_for_tick(self, name, status, words):
        wait_for(lambda: any(tick["status"] == status and words in tick["words"] for tick in self.ticks(name)[:1]))

    def runs(self, *statuses):
        found = graphql(self.port, _RUNS)["runsOrError"]["results"]
        runs = [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in found]
        return [run for run in runs if run["status"] in statuses or not statuses]

    def checks(self, asset):
        node = graphql(self.port, _CHECKS, key={"path": [asset]})["assetNodeOrError"]
        return {check["name"]: check["partitionStatuses"] for check in node["assetChecksOrError"]["checks"]}

    def overview(self):
        """The status and the words of the check on the whole study."""
        query = """{assetCheckExecutions(assetKey: {path: ["recording"]}, checkName: "study_is_up_to_date", limit: 1) {
            status evaluation {description}
        }}"""
        latest = graphql(self.port, query)["assetCheckExecutions"]
        return next(((each["status"], each["evaluation"]["description"]) for each in latest), None)

    def backfill(self, keys, tables=tuple(STAGES)):
        query = """mutation($given: LaunchBackfillParams!) {
            launchPartitionBackfill(backfillParams: $given) {... on LaunchBackfillSuccess {backfillId}}
        }"""
        given = {"partitionNames": keys, "assetSelection": [{"path": [table]} for table in tables]}
        return graphql(self.port, query, given=given)["launchPartitionBackfill"]["backfillId"]

    def backfill_outcome(self, backfill):
        query = "query($id: String!) {partitionBackfillOrError(backfillId: $id) {... on PartitionBackfill {status}}}"

        def ended():
            status = graphql(self.port, query, id=backfill)["partitionBackfillOrError"]["status"]
            return status.startswith(("COMPLETED", "FAILED", "CANCELED")) and status

        return wait_for(ended)

    def materialize(self, key, *tables):
        """Launch one run, as the Materialize button does for one partition, and return its id."""
        query = """mutation($given: ExecutionParams!) {
            launchRun(executionParams: $given) {... on LaunchRunSuccess {run {id}}}
        }"""
        selector = {**LOCATION, "jobName": "update_clip", "assetSelection": [{"path": [table]} for table in tables]}
        given = {"selector": selector, "executionMetadata": {"tags": [{"key": "dagster/partition", "value": key}]}}
        return graphql(self.port, query, given=given)["launchRun"]["run"]["id"]

    def cancel(self, run):
        query = "mutation($id: String!) {terminateRun(runId: $id) {__typename}}"
        assert graphql(self.port, query, id=run)["terminateRun"]["__typename"] == "TerminateRunSuccess"

    def interrupt(self):
        """Press Ctrl-C, and return all that it printed."""
        os.killpg(self.process.pid, signal.SIGINT)
        assert self.process.wait() == 0 and not is_listening(self.port)
        self._output.seek(0)
        return self._output.read()


@contextmanager
def dagster_ui(study):
    port = free_port()
    line = (*POSE_PIPELINE, "ui", "--study", study, "--port", port)
    with tempfile.TemporaryFile("a+") as output, running(*line, stdout=output, stderr=subprocess.STDOUT) as process:
        wait_for(lambda: is_listening(port))
        yield DagsterUi(study, port, process, output)
