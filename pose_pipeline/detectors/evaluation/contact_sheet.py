"""Drawing a contact sheet of the subjects on which a detector made its largest errors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw

from pose_pipeline.core.files import replacing
from pose_pipeline.detectors.evaluation.held_out import Comparison

COLUMNS, TILES = 4, 12
TILE_PX, CAPTION_PX = 320, 30
LABEL_COLOUR, FOUND_COLOUR = (86, 180, 233), (255, 130, 0)


def write_contact_sheet(path: Path, comparisons: Sequence[Comparison]) -> None:
    """A PNG, worst first. A ring is a label, and a line joins it to the dot where the detector put that keypoint."""
    worst = sorted(comparisons, key=lambda comparison: -comparison.penalised_error_px)[:TILES]
    height = TILE_PX + CAPTION_PX
    sheet = Pillow.new("RGB", (min(len(worst), COLUMNS) * TILE_PX, -(-len(worst) // COLUMNS) * height))
    for place, comparison in enumerate(worst):
        sheet.paste(_tile(comparison), (place % COLUMNS * TILE_PX, place // COLUMNS * height))
    with replacing(path) as partial:
        sheet.save(partial, "PNG")


def _tile(comparison: Comparison) -> Pillow.Image:
    points = np.concatenate([comparison.truth, comparison.found])
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    side = int(max(1.3 * (high - low).max(), 48))
    left, top = ((low + high - side) / 2).astype(int).tolist()
    crop = Pillow.fromarray(comparison.image.load()).convert("RGB").crop((left, top, left + side, top + side))
    tile = Pillow.new("RGB", (TILE_PX - 2, TILE_PX + CAPTION_PX))
    tile.paste(crop.resize((TILE_PX, TILE_PX)))
    draw = ImageDraw.Draw(tile)
    for label, found in (np.stack([comparison.truth, comparison.found], axis=1) - (left, top) + 0.5) * TILE_PX / side:
        if np.isfinite([label, found]).all():
            draw.line([*label, *found], FOUND_COLOUR)
        if np.isfinite(label).all():
            draw.ellipse([*label - 4, *label + 4], outline=LABEL_COLOUR)
        if np.isfinite(found).all():
            draw.ellipse([*found - 2, *found + 2], fill=FOUND_COLOUR)
    errors = comparison.errors_px[np.isfinite(comparison.errors_px)]
    missed = np.isfinite(comparison.truth[:, 0]).sum() - len(errors)
    verdict = f"mean error {errors.mean():.1f} px, {missed} missed" if len(errors) else "not found"
    draw.text((4, TILE_PX + 1), f"{comparison.image.name[-56:]}\n{verdict}", "white", spacing=2)
    return tile
