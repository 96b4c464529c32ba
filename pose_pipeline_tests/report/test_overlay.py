"""The overlay's names, and when it is drawn again."""

from itertools import combinations, pairwise

import cv2
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from pose_pipeline.api.pages import report
from pose_pipeline.formats.video import read_frames
from pose_pipeline.report import lettering
from pose_pipeline.report.painter import Painter
from pose_pipeline.report.palette import colour, rgb
from pose_pipeline.report.scene import BLANK, Scene
from pose_pipeline.report.tag_places import SubjectTags, zone_tags
from pose_pipeline.study.study import Study
from pose_pipeline_tests.studies import configure, update
from testbed.given import given_study, walker

WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def tag_box(frame, track):
    """The left, top, right and bottom of the track's tag, which is the only solid patch of its colour."""
    solid = cv2.morphologyEx(cv2.inRange(frame, *[rgb(colour(track))] * 2), cv2.MORPH_OPEN, np.ones((2, 14), np.uint8))
    left, top, width, height = cv2.boundingRect(solid)
    return np.array([left, top, left + width, top + height])


@pytest.mark.parametrize("middle", [(100, 45), (100, 8), (14, 45)], ids=["open", "at the top", "at the side"])
def test_a_tag_is_on_no_animal_and_no_other_tag(tmp_path, middle):
    """Two animals circle a third, in touch with it. They are upright, so that no limb looks like a tag."""
    turn, body = np.linspace(0, 2 * np.pi, 60), np.array([(0.0, -6), (0, 0), (0, 6)])
    circling = {"left": 12 * np.exp(1j * turn), "right": 12 * np.exp(1j * (turn + 2)), "still": 0 * turn}
    tracks = {name: walker(middle[0] + at.real, middle[1] + at.imag, body) for name, at in circling.items()}
    study = Study(given_study(tmp_path, {"a.mp4": tracks}))
    scene = Scene(study.all_clips[0], study.lake)
    painter = Painter(scene)
    for index in range(len(turn)):
        poses = scene.poses(index, index + 1)
        frame = painter.paint(BLANK, poses, painter.place_tags(poses), "")
        boxes, points = [tag_box(frame, track) for track in range(3)], (poses.points.reshape(-1, 2) + 0.5) * 2.4
        for box in boxes:
            assert (
                17 <= box[3] - box[1] <= 19 and not ((box[:2] - 2 < points) & (points < box[2:] + 2)).all(axis=1).any()
            )
        assert not any((one[:2] < two[2:]).all() and (two[:2] < one[2:]).all() for one, two in combinations(boxes, 2))


def test_a_tag_does_not_flicker_between_sides():
    tags, rng = SubjectTags(np.array([(50.0, 17)] * 2), (640, 480)), np.random.default_rng(0)
    pair = np.array([[(300.0, 200), (340, 200)], [(300, 165), (340, 165)]])
    corners = [tags.place(np.arange(2), pair + rng.normal(0, 1.5, pair.shape)) for _ in range(200)]
    assert sum(np.abs(after - before).max() > 15 for before, after in pairwise(corners)) <= 2


def test_a_zones_name_is_in_it_unless_it_would_hide_it():
    floor = np.array([(0.0, 0), (400, 0), (400, 300), (0, 300)])
    bent = np.array([(0.0, 0), (30, 0), (30, 200), (200, 200), (200, 300), (0, 300)])
    small = floor / 20 + (300, 150)
    corners = zone_tags([floor, bent, small, floor + 1000, floor], [(60, 16)] * 5, (400, 300))
    assert corners.keys() == {0, 1, 2, 4}
    assert corners[1][1] >= 196 and corners[1][0] <= 144
    assert 14 <= abs(corners[2][1] + 8 - 157.5) <= 24 and abs(corners[2][0] + 30 - 310) <= 8
    assert all((np.abs(np.subtract(*pair)) >= (60, 16)).any() for pair in combinations(corners.values(), 2))


@pytest.fixture
def install_fonts(monkeypatch):
    """Makes the given files the computer's only fonts."""

    def install(*files):
        monkeypatch.setattr(lettering.font_manager, "findSystemFonts", lambda: list(map(str, files)))
        forget()

    def forget():
        lettering._installed_fonts.cache_clear()
        lettering._font_with.cache_clear()

    yield install
    forget()


@pytest.fixture
def chinese_font(tmp_path):
    """A font whose only letter, 中, is a filled square of 0.8 em."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 800), (800, 800), (800, 0)):
        pen.lineTo(corner)
    pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "square"])
    font.setupCharacterMap({ord("中"): "square"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    font.setupHorizontalMetrics(dict.fromkeys([".notdef", "square"], (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Square", "styleName": "Regular"})
    font.save(tmp_path / "square.ttf")
    return tmp_path / "square.ttf"


def test_a_letter_comes_from_whichever_font_has_it(install_fonts, chinese_font, tmp_path):
    def drawn(name):
        return lettering.tag_picture(name, 20, 400, BLACK, WHITE)

    install_fonts()
    names = ["?", "中", "央", "α", "β", "♀", "♂", "ж"]
    assert len({drawn(name).tobytes() for name in names}) == len(names) and lettering.undrawable(names) == "中央"
    (tmp_path / "damaged.ttf").write_text("no font")
    install_fonts(tmp_path / "damaged.ttf", chinese_font)
    assert (drawn("α中") == 0).all(axis=-1).sum() - (drawn("α") == 0).all(axis=-1).sum() == 16 * 16
    assert drawn("mouse " * 40 + "1").tobytes() != drawn("mouse " * 40 + "2").tobytes()


def overlay_of(study):
    page = report(study, "a.mp4", (), videos=True, out=None)
    (video,) = page.file.parent.glob("videos/*.mp4")
    return next(iter(read_frames(video))).rgb(), page.notes


@pytest.mark.slow
def test_a_missing_font_is_named_and_used_once_it_is_there(study, install_fonts, chinese_font):
    configure(study, zones={"中": {"rectangle": [0, 0, 160, 240]}})
    update(study)
    install_fonts()
    coded, (note,) = overlay_of(study)
    assert "no font on this computer has '中'" in note
    install_fonts(chinese_font)
    lettered, notes = overlay_of(study)
    assert not notes and np.abs(lettered.astype(int) - coded)[:20].max() > 150


@pytest.mark.slow
def test_an_overlay_gains_its_footage_and_never_loses_it(study, tmp_path):
    video, away = study / "recordings" / "a.mp4", tmp_path / "a.mp4"
    video.rename(away)
    assert np.median(overlay_of(study)[0]) < 50
    away.rename(video)
    assert np.median(overlay_of(study)[0]) > 150
    video.rename(away)
    assert np.median(overlay_of(study)[0]) > 150
