"""Which views and macros a SQL file needs."""

import subprocess
import sys

import numpy as np
import pytest

from pose_pipeline.core.errors import UserError
from pose_pipeline.study.sql_files import BUILT_IN, sql_views
from pose_pipeline_tests.studies import command, rows
from testbed.given import given_study, walker

CLIPS = {"a.mp4": {"x": walker(np.repeat([30, 0], 15))}}
ZONES = {"left": {"rectangle": [-5, 0, 20, 99]}}


def write_sql(study, **files):
    (study / "sql").mkdir(exist_ok=True)
    for name, sql in files.items():
        (study / "sql" / f"{name}.sql").write_text(sql, encoding="utf-8")


@pytest.mark.parametrize(
    ("sql", "uses"),
    [
        ("SELECT steps, 'é pairs' AS pck FROM \"Poses\" AS clips--zones\nJOIN main.frames ON true;", "poses frames"),
        ("WITH steps AS (FROM poses), pairs AS (FROM steps) FROM pairs", "poses"),
        ("WITH steps AS (FROM steps WHERE frame > 3) FROM steps", "steps"),
        ("WITH steps AS (SELECT 1) FROM main.steps", "steps"),
        ("FROM (WITH steps AS (SELECT 1) FROM steps), steps", "steps"),
        ("WITH RECURSIVE steps AS (FROM poses UNION FROM steps) FROM steps", "poses"),
        ("SELECT pairs(x), length_of(x, y), (SELECT max(x) FROM centres) FROM poses", "length_of centres poses"),
        ("FROM with_groups('steps'), with_motion(poses)", "with_groups steps with_motion poses"),
        ("WITH steps AS (SELECT 1) FROM with_groups('steps')", "with_groups"),
        ("FROM query_table(['steps', 'main.pairs']), query('SELECT pck FROM poses')", "steps pairs poses"),
        ("FROM poses, unnest(steps)", "poses"),
        ("-- A macro.\nCREATE MACRO own(steps, zones) AS TABLE FROM query_table(steps), zones", "zones"),
        ("CREATE MACRO _a(x) AS lasts(x, 1) -- one\n; CREATE MACRO own(pck) AS _a(pck) + (FROM pairs);", "lasts pairs"),
        ("CREATE VIEW own AS SELECT pck FROM poses", "poses"),
        ("", ""),
    ],
)
def test_a_file_uses_what_it_reads_and_calls(tmp_path, sql, uses):
    write_sql(tmp_path, own=sql)
    assert sql_views(tmp_path)["own"].uses == set(uses.split())


def test_a_view_may_be_named_like_a_column_or_a_function(tmp_path):
    write_sql(tmp_path, entries="SELECT zone, entries FROM zone_metrics", sum="FROM track_metrics")
    study = given_study(tmp_path, CLIPS, zones=ZONES)
    assert rows(study, "SELECT track, entries FROM entries, sum WHERE zone = 'left'") == [("x", 1)]


def test_a_macro_with_overloads_still_finds_its_views(tmp_path):
    write_sql(tmp_path, own="CREATE MACRO own() AS (SELECT count(*) FROM steps), (n) AS length_of(n, 0)")
    answer = command("sql", "SELECT own() AS a, own(2) AS b", "--format=csv", "--study", given_study(tmp_path, CLIPS))
    assert answer.stdout == "a,b\n29,2.0\n"


@pytest.mark.parametrize("sql", ["SELEC entries FROM poses", "SELECT 'open", "CREATE MACRO entries("])
@pytest.mark.slow
def test_a_syntax_error_names_its_file_and_spares_the_other_views(tmp_path, sql):
    write_sql(tmp_path, entries=sql)
    study = given_study(tmp_path, CLIPS, zones=ZONES)
    assert command("sql", "SELECT count(*) AS n FROM zone_metrics", "--format=csv", cwd=study).stdout == "n\n2\n"
    assert "entries.sql: Parser Error" in command("sql", "FROM entries", cwd=study).stderr


def test_views_that_use_each_other_are_named(tmp_path):
    study = given_study(tmp_path, CLIPS)
    write_sql(study, hen="FROM egg", egg="FROM hen")
    with pytest.raises(UserError, match=r"(hen|egg)\.sql and .*(hen|egg)\.sql: each uses the other"):
        rows(study, "SELECT 1")


def test_built_in_files_have_distinct_names(tmp_path):
    assert len(sql_views(tmp_path)) == len(list(BUILT_IN.rglob("*.sql")))


@pytest.mark.slow
def test_status_parses_again_only_what_has_changed(tmp_path):
    def imports_duckdb():
        line = [sys.executable, "-X", "importtime", "-m", "pose_pipeline", "status", "--study", tmp_path]
        return " duckdb\n" in subprocess.run(line, capture_output=True, text=True, check=True).stderr

    write_sql(given_study(tmp_path, CLIPS), own="FROM steps")
    assert [imports_duckdb(), imports_duckdb()] == [True, False]
    write_sql(tmp_path, own="FROM pairs")
    assert imports_duckdb()
