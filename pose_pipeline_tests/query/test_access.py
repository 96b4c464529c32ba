"""The ways in to the views, their documentation, and that one clip's query reads one clip's files."""

import json
import re
import shutil

import duckdb
import numpy as np
import pytest
import yaml

from docs.write_tables import PAGE, tables_page
from pose_pipeline import connect
from pose_pipeline.query.catalogue import catalogue
from pose_pipeline.query.script import write_views_script
from pose_pipeline.study.study import Study
from pose_pipeline_tests.studies import command, rows
from testbed import kinematics
from testbed.figure import KEYPOINTS, figure
from testbed.given import given_study, walker

TRACKS = {"x": walker(np.repeat([0, 30], 15)), "y": walker(np.full(30, 40))}
ZONES = {"left": {"rectangle": [-5, 0, 20, 99]}}


def test_the_tables_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == tables_page(), "run: python -m docs.write_tables"


def test_a_filter_on_one_clip_reads_no_other(study):
    first, second = Study(study).clips
    (study / "pose.yaml").write_text(f"zones: {json.dumps(ZONES)}")
    views = [entry.name for entry in catalogue(Study(study).sql) if entry.kind in ("stored", "view")]
    with connect(study) as connection:
        for file in study.glob(f"lake/*/clip={second}/*.parquet"):
            file.write_bytes(b"unreadable")  # In place, so that the connection's snapshot has it too.
        with pytest.raises(duckdb.Error):
            connection.sql("FROM steps").fetchall()
        for view in set(views) - {"group_summary", "animal_values", "group_tests"}:
            connection.sql(f"FROM {view} WHERE clip = '{first}'").fetchall()


def test_plain_duckdb_opens_a_moved_study(tmp_path):
    study = given_study(tmp_path / "it's [here]", {"a.mp4": TRACKS}, "path,genotype\na,o'hara\n", zones=ZONES)
    query = "FROM group_summary WHERE factor = 'genotype'"
    expected, script = rows(study, query), write_views_script(Study(study))
    written = script.stat().st_ino
    assert write_views_script(Study(study)).stat().st_ino == written
    moved = shutil.move(study, tmp_path / "moved")
    with duckdb.connect() as connection:
        connection.execute(f"SET file_search_path = '{moved}'")
        connection.execute((moved / "lake" / "views.sql").read_text(encoding="utf-8"))
        assert connection.sql(query).fetchall() == expected != []


@pytest.mark.slow
def test_a_studys_own_views_are_listed_and_queried(tmp_path):
    study = given_study(tmp_path, {"a.mp4": TRACKS})
    (study / "sql").mkdir()
    (study / "sql" / "leaps.sql").write_text("-- Long steps. Ours.\nFROM steps WHERE distance_px > 20;\n")
    listed = {each["name"]: each for each in json.loads(command("sql", "--format=json", "--study", study).stdout)}
    assert listed["leaps"] == {"name": "leaps", "kind": "view", "holds": "Long steps."}
    assert listed["poses"]["kind"] == "stored"
    answer = command("sql", "SELECT track, frame, distance_px FROM leaps", "--format=csv", "--study", study)
    assert answer.stdout == "track,frame,distance_px\nx,15,30.0\n"


@pytest.mark.parametrize(("name", "fps"), kinematics.CLIPS.items())
@pytest.mark.slow
def test_real_clips_match_movement(data, tmp_path, name, fps):
    found = {what: worst for what, _, worst in kinematics.differences(data / "animals" / name, fps, tmp_path)}
    assert len(found) >= 3 and all(worst < 0.01 for worst in found.values()), found


def test_the_examples_in_the_docs_run(tmp_path):
    page = PAGE.with_name("sql.md").read_text(encoding="utf-8")
    settings = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    tracks = {name: points + np.array([50, 30]) for name, points in TRACKS.items()}
    mice = given_study(tmp_path / "mice", {"a.mp4": tracks}, "path,genotype\na,wt\n", **settings)
    people = given_study(
        tmp_path / "people", {"a.mp4": {"p": np.stack([figure(np.zeros((2, 5)))] * 2)}}, keypoints=KEYPOINTS
    )
    queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    answers = [rows(people if "range_of_motion" in query else mice, query) for query in queries]
    assert len(answers) == 4 and all(answers)
