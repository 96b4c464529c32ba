import re

import pytest

from docs import write_settings
from pose_pipeline import UserError
from pose_pipeline.study.settings.file import SettingsFile
from pose_pipeline.study.settings.root import StudySettings
from pose_pipeline.study.settings.template import template


def read(folder, text, encoding="utf-8"):
    (folder / "pose.yaml").write_text(text, encoding=encoding)
    return SettingsFile(folder / "pose.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tracking:\n  cuont: 2", "unknown key tracking.cuont (did you mean count?)"),
        ("Tracking:\n  count: 2", "unknown key Tracking (did you mean tracking?)"),
        ("tracking:\ncount: 2", "unknown key count"),
        ("tracking:\n  count:2", "tracking must hold `key: value` lines"),
        ("tracking:\n  count: 0", "tracking.count: "),
        ("tracking:\n\tcount: 2", "line 2"),
        ("flow: {cell_px: 8}\nflow: {cell_px: 4}", "line 2: 'flow' is given twice; join it to the one on line 1"),
        ("detector:\n  candidates: 5", "`candidates` has no effect"),
        ("ingestion:\n  timezone: Europe/Paris", "`timezone` has no effect without a `schedule`"),
        ("ingestion:\n  schedule: nightly", "ingestion.schedule: not a cron line"),
        ("ingestion: {schedule: '0 0 2 * * *'}", "ingestion.schedule: not a cron line"),
        ("ingestion: {schedule: '0 2 * * *', timezone: Paris}", "ingestion.timezone: not a time zone"),
        ("recordings:\n  day1:\n    flw: {}", "recordings: day1: unknown key flw"),
        ("!!python/object/apply:os.getcwd []", "line 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=r"pose\.yaml.*" + re.escape(message)):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_editors_encodings_and_line_ends_read_alike(tmp_path, encoding):
    assert read(tmp_path, "# é\r\ntracking:\r\n  count: 3\r\n", encoding).study.tracking.count == 3


def test_a_section_may_be_added_below_the_template(tmp_path):
    assert read(tmp_path, template() + "tracking:\n  count: 2\n").study.tracking.count == 2


def test_the_template_changes_nothing_even_with_its_defaults_uncommented(tmp_path):
    assert read(tmp_path, template()).study.model_dump() == StudySettings().model_dump()
    uncommented = read(tmp_path, template().replace("# cell_px", "cell_px").replace("# count:", "count: 2"))
    assert (uncommented.study.flow.cell_px, uncommented.study.tracking.count) == (8, 2)


def test_recordings_override_key_by_key_in_order(tmp_path):
    settings = read(
        tmp_path,
        """
        flow: {cell_px: 16, skip_still: false}
        arena: {circle: [1, 1, 1]}
        recordings:
          2024-01-05: {flow: {cell_px: 4}, arena: {rectangle: [0, 0, 5, 5]}}
          "*[b].mp4": {flow: {cell_px: 32}}
        """,
    )
    chosen = [settings.for_recording(path) for path in ("b.mp4", "2024-01-05/b.mp4", "2024-01-05/[b].mp4")]
    assert [(each.flow.cell_px, each.flow.skip_still) for each in chosen] == [(16, False), (4, False), (32, False)]
    assert chosen[1].arena.circle is None


def test_the_manual_lists_every_key():
    assert write_settings.PAGE.read_text(encoding="utf-8") == write_settings.page(), "run python -m docs.write_settings"
