"""A report with long names and many groups, in a browser: on a phone, on a desktop, and sent without its folder."""

import shutil
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

from pose_pipeline.api.pages import report
from pose_pipeline.report.group_charts import comparison
from pose_pipeline_tests.studies import add_clip, configure, update

pytestmark = pytest.mark.slow
GROUPS = ["Shank3B_knockout_homozygous_CNO", "W" * 30, "野生型对照组小鼠生理盐水", "ketamine 10 mg/kg, after stress"]
GROUPS += ["Δex4 ♀", "<b>het</b>", "wild type"]
ZONES = {
    "<i>中央</i>": [100, 70, 220, 170],
    "the_far_left_side_of_the_box_next_to_the_door_and_the_window": [0, 0, 90, 240],
}
BOXES = """each => each.map(element => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    return [left, top, right, bottom];
})"""
SMALLEST_TEXT_PX = """images => Math.min(...images.map(image => {
    const sizes = [...atob(image.src.split(",")[1]).matchAll(/font(?:-size)?: ([\\d.]+)px/g)].map(found => found[1]);
    return Math.min(...sizes) * 4 / 3 * Math.min(image.width / image.naturalWidth, image.height / image.naturalHeight);
}))"""


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    study, lines = tmp_path_factory.mktemp("crowded"), ["path,track,animal,genotype_and_treatment_of_the_animal"]
    for seed in range(4):
        add_clip(study, path := f"openfield_cohort_two_camera_top_morning_pair_{seed}.mp4", seed, frames=12)
        lines += [f'{path},track_{each},m{seed}{each},"{GROUPS[(2 * seed + each) % 7]}"' for each in (0, 1)]
    (study / "metadata.csv").write_text("\n".join(lines), encoding="utf-8")
    configure(study, px_per_mm=2, zones={name: {"rectangle": corners} for name, corners in ZONES.items()})
    update(study)
    return report(study, None, ["genotype_and_treatment_of_the_animal"], videos=True, out=None).file


def boxes(locator):
    return np.array(locator.evaluate_all(BOXES))


def are_inside(inner, outer):
    return (inner[:, :2] >= outer[:2] - 1).all() and (inner[:, 2:] <= outer[2:] + 1).all()


def are_apart(listed):
    return not any((a[:2] + 1 < b[2:]).all() and (b[:2] + 1 < a[2:]).all() for a, b in combinations(listed, 2))


@pytest.mark.parametrize("width", [390, 1280])
def test_everything_fits_and_can_be_read(crowded, page, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(crowded.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == width
    cards, clip = page.locator(".comparisons .card").all(), page.locator(".clip").first
    assert len(cards) >= 7
    assert all(are_inside(boxes(card.locator("th, td, a, img")), boxes(card)[0]) for card in cards)
    assert page.locator(".comparisons img").evaluate_all(SMALLEST_TEXT_PX) >= 11.5
    clip.scroll_into_view_if_needed()
    assert clip.locator("img[src^='data:image/svg']").evaluate_all(SMALLEST_TEXT_PX) >= 10
    assert boxes(page.locator("#quality td"))[0, 2] < width / 2

    for picture in clip.locator(".placed").all():
        names, frame = picture.locator("span"), boxes(picture)[0]
        assert sorted(text[:9] for text in names.all_inner_texts()) == ["<i>中央</i>", "the_far_l"]
        assert are_inside(boxes(names), frame) and are_apart(boxes(names))
        assert are_inside(boxes(names.filter(has_text="中央")), boxes(picture.locator("polygon", has_text="中央"))[0])


@pytest.mark.parametrize(
    ("names", "top"),
    [
        (GROUPS, 2e6),
        (GROUPS[:2], 0.004),
        (["wild type", "mutant"], 2e6),
        (["野生型", "突变型", "杂合子"], 0.004),
        (list("abcdefghijklmnopqrst"), 80),
    ],
)
def test_no_text_of_a_chart_is_cut_off_or_on_other_text(page, names, top):
    chart = comparison([(name, np.array([0.5, 0.8, 1]) * top) for name in names], "distance (mm)")
    page.set_content(chart.decode())
    texts = page.locator("text")
    written = "".join(texts.all_text_contents()).replace(" ", "")
    assert all(name.replace(" ", "") in written for name in names)
    drawn = boxes(texts) + np.array([0, 2, 0, -2])  # A line's box is taller than its letters.
    assert are_inside(drawn, boxes(page.locator("svg"))[0]) and are_apart(drawn)


def test_every_measure_has_its_unit(crowded, page):
    page.goto(crowded.as_uri())
    for title, unit in {"Time in": "%", "Distance": "mm", "Mean speed": "mm/s", "Immobility": "s"}.items():
        expect(page.locator(".comparisons .card", has_text=title).first.locator("th").last).to_contain_text(f"({unit})")
    headings = page.locator("#quality, .clip table:has-text('distance')").locator("th").all_text_contents()
    bare = {heading for heading in headings if not heading.endswith(")")}
    assert bare == {"recording", "group", "track", "tracks", "doubtful moments", "checks"}


def test_sent_alone_figures_are_saved_and_missing_videos_are_explained(crowded, page, tmp_path):
    page.goto(shutil.copy(crowded, tmp_path / "sent.html").as_uri())
    with page.expect_download() as saving:
        page.get_by_role("link", name="SVG").first.click()
    assert (
        saving.value.path().read_bytes() == (crowded.parent / "figures" / saving.value.suggested_filename).read_bytes()
    )
    for clip in (page.locator(".clip").first, page.locator(".clip").last):
        clip.scroll_into_view_if_needed()
        expect(clip.get_by_text("This video is missing")).to_be_visible()
        expect(clip.locator("video, button, a").filter(visible=True)).to_have_count(0)

    page.goto(crowded.as_uri())
    page.locator(".clip").first.scroll_into_view_if_needed()
    page.wait_for_function("document.querySelector('video').videoWidth > 0")
    expect(page.locator(".no-video").first).to_be_hidden()
