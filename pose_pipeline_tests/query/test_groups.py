"""Metadata as views, and summaries by it."""

from datetime import date

import numpy as np
import pytest
from pytest import approx

from pose_pipeline import connect
from pose_pipeline.study.study import Study
from pose_pipeline_tests.studies import rows
from testbed.given import given_study, walker


def walk(distance):
    return walker(np.linspace(0, distance, 5))


def test_columns_get_the_types_they_need(tmp_path):
    metadata = (
        'Cohort 3\n\nPath;Mouse ID;Weight g;Age;Born;Well;Clip;Level;a"b\n'
        "a;007;21,5;12;2024-01-05;12E3;x;+/-;') --\n"
        "b.mp4;12;NA;9;2024-02-01;3E1;y;-/-;\n"
    )
    study = given_study(tmp_path, {name: {"m": walk(4)} for name in ("a.mp4", "b.mp4", "c.mp4")}, metadata)
    with connect(study) as connection:
        found = connection.sql("SELECT * EXCLUDE (clip) FROM metadata ORDER BY path")
        assert found.columns == [
            "path",
            "mouse_id",
            "weight_g",
            "age",
            "born",
            "well",
            "metadata_clip",
            "level",
            'a"b',
        ]
        assert found.fetchall() == [
            ("a.mp4", "007", 21.5, 12, date(2024, 1, 5), "12E3", "x", "+/-", "') --"),
            ("b.mp4", "12", None, 9, date(2024, 2, 1), "3E1", "y", "-/-", None),
            ("c.mp4", *[None] * 8),
        ]
        assert connection.sql("SELECT count(DISTINCT factor) FROM group_summary").fetchall()[0] == (9,)


def test_dates_are_never_guessed(tmp_path):
    metadata = "path,born,filmed\na,15/01/2024,01/02/2024\nb,02/03/2024,02/03/2024\n"
    study = given_study(tmp_path, {name: {"m": walk(4)} for name in ("a.mp4", "b.mp4")}, metadata)
    assert rows(study, "SELECT born, filmed FROM metadata WHERE path = 'b.mp4'") == [(date(2024, 3, 2), "02/03/2024")]


def test_an_animal_has_its_own_row_or_else_its_recordings(tmp_path):
    metadata = "path,track,genotype,drug\na.mp4,,,saline\na.mp4,x,mutant,\nb.mp4,x,wild,cno\nb.mp4,y,mutant,cno\n"
    study = given_study(tmp_path, {name: {"x": walk(4), "y": walk(8)} for name in ("a.mp4", "b.mp4")}, metadata)
    assert rows(study, "SELECT path, track, genotype, drug FROM track_metadata ORDER BY ALL") == [
        ("a.mp4", "x", "mutant", "saline"),
        ("a.mp4", "y", None, "saline"),
        ("b.mp4", "x", "wild", "cno"),
        ("b.mp4", "y", "mutant", "cno"),
    ]
    groups = "SELECT level, tracks FROM group_summary WHERE factor = 'genotype' AND metric = 'coverage'"
    assert rows(study, groups) == [("mutant", 2), ("wild", 1), (None, 1)]
    assert rows(study, "SELECT genotype, drug FROM metadata WHERE path = 'b.mp4'") == [(None, "cno")]


def test_the_summary_by_a_column(tmp_path):
    clips = {"a.mp4": {"x": walk(10), "y": walk(20)}, "b.mp4": {"x": walk(60)}, "c.mp4": {"x": walk(8)}}
    study = given_study(tmp_path, clips | {"d.mp4": {"x": walk(4)}}, "path,genotype\na,wt\nb,wt\nc,ko\n")
    figures = "level, tracks, recordings, animals, mean, median, sd, sem"
    assert rows(study, f"SELECT {figures} FROM group_summary WHERE factor = 'genotype' AND metric = 'distance_px'") == [
        approx(("ko", 1, 1, 1, 8, 8, None, None)),
        approx(("wt", 3, 2, 2, 37.5, 37.5, 45 / 2**0.5, 22.5)),  # The two of a.mp4 are one observation, of 15.
        approx((None, 1, 1, 1, 4, 4, None, None)),
    ]


def summary(study, factor):
    figures = "level, recordings, animals, mean, sem"
    return rows(study, f"SELECT {figures} FROM group_summary WHERE factor = '{factor}' AND metric = 'distance_px'")


def test_the_sessions_of_one_mouse_are_one_observation(tmp_path):
    clips = {f"{name}.mp4": {"x": walk(far)} for name, far in zip("abcde", (10, 20, 30, 60, 100), strict=True)}
    metadata = "path,animal,genotype,day\na,7,wt,1\nb,7,wt,2\nc,7,wt,2\nd,8,wt,1\ne,,wt,2\n"
    study = given_study(tmp_path, clips, metadata)
    assert summary(study, "genotype") == [approx(("wt", 5, 3, 60, 40 / 3**0.5))]
    assert summary(study, "day") == [approx(("1", 2, 2, 35, 25)), approx(("2", 3, 2, 62.5, 37.5))]
    dots = "SELECT animal, value, len(clips) FROM animal_values WHERE factor = 'genotype' AND metric = 'distance_px'"
    assert sorted(rows(study, dots)) == [("7", 20, 3), ("8", 60, 1), ("e.mp4", 100, 1)]


def test_named_animals_that_share_recordings_count_each(tmp_path):
    clips = {"a.mp4": {"x": walk(10), "y": walk(40)}, "b.mp4": {"x": walk(60), "y": walk(30)}}
    metadata = "path,track,animal,genotype\na,,,wt\nb,,,wt\na,x,m1,\na,y,m2,\nb,x,m2,\nb,y,m1,\n"
    assert summary(given_study(tmp_path, clips, metadata), "genotype") == [approx(("wt", 2, 2, 35, 15))]


@pytest.mark.parametrize(
    ("metadata", "note"),
    [
        ("path,Mouse ID\na,1\nb,1\n", "recordings with the same mouse_id count as different animals"),
        ("path,animal,sex\na,1,F\nb,1,M\n", "line 3: animal '1' has the sex 'M' and also 'F'"),
        ("path,Mouse ID\na,1\nb,2\n", None),
        ("path,animal,Mouse ID,drug\na,1,1,saline\nb,1,1,cno\n", None),
    ],
)
def test_names_that_would_miscount_animals_are_reported(tmp_path, metadata, note):
    doubts = Study(given_study(tmp_path, {name: {"x": walk(4)} for name in ("a.mp4", "b.mp4")}, metadata)).doubts
    assert [note in doubt for doubt in doubts] == ([True] if note else [])


def test_rows_that_would_misplace_an_animal_are_reported(tmp_path):
    metadata = "path,track,genotype\na.mp4,x,Wild type\na.mp4,z,wildtype\nmissing.mp4,x,ko\n"
    notes = "\n".join(Study(given_study(tmp_path, {"a.mp4": {"x": walk(4), "y": walk(8)}}, metadata)).doubts)
    assert "line 3: a.mp4 has no track 'z'; its tracks are x, y" in notes
    assert "line 3: genotype 'wildtype' and 'Wild type' count as two groups" in notes
    assert "line 4: 'missing.mp4' matches no recording" in notes
