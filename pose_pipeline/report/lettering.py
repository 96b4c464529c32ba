"""Names in any script: how wide they are, how they break into lines, and their pixels."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from pose_pipeline.core.arrays import Image, Ints

_OWN_FONT = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
"""It comes with Matplotlib, and has Latin, Greek, Cyrillic and signs such as ♀, but no Chinese."""
_FOREIGN_EM = 1.16
"""The width allowed for a letter that the reader's browser will take from some other font, as Matplotlib has it."""
TAG_HEIGHT_EM, TAG_MARGINS_EM = 1.4, 0.6


def width_em(text: str) -> float:
    """The width of a line, in units of the font's size. It does not depend on the fonts that are installed."""
    return sum(map(_letter_em, text))


def wrapped(text: str, most_em: float) -> list[str]:
    """Lines no wider than `most_em`. They break after a space or a sign, and within a word only if it is too long."""
    lines = [""]
    for word in words(text):
        for piece in [word] if width_em(word.rstrip()) <= most_em else word:
            if lines[-1] and width_em((lines[-1] + piece).rstrip()) > most_em:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def words(text: str) -> list[str]:
    """The pieces between which a line may break."""
    return re.split(r"(?<=[ _/-])(?=\w)", " ".join(text.split()))


def shortened(text: str, most_em: float) -> str:
    """One line no wider than `most_em`. It loses its middle, since names often differ only at their ends."""
    line = shown = " ".join(text.split())
    kept = len(line) // 2
    while width_em(shown) > most_em and kept:
        shown, kept = f"{line[:kept]}…{line[-kept:]}", kept - 1
    return shown


def undrawable(names: Iterable[str]) -> str:
    """The letters of `names` that no font on this computer has."""
    return "".join(sorted(letter for letter in set("".join(names)) if not letter.isspace() and not _font_with(letter)))


def tag_picture(name: str, size_px: int, most_px: int, ink: tuple[int, ...], fill: tuple[int, ...]) -> Image:
    """`name` on a filled box. A letter that no font has is written as its code, so that names still differ."""
    spelled = "".join(
        f"[{ord(letter):X}]" if undrawable(letter) else letter for letter in unicodedata.normalize("NFC", name)
    )
    line = shortened(spelled, most_px / size_px - TAG_MARGINS_EM)
    runs = [(ImageFont.truetype(file or _OWN_FONT, size_px), "".join(run)) for file, run in groupby(line, _font_with)]
    starts = np.cumsum([TAG_MARGINS_EM / 2 * size_px, *(font.getlength(run) for font, run in runs)])
    picture = Pillow.new("RGB", (round(starts[-1] + starts[0]), round(TAG_HEIGHT_EM * size_px)), fill)
    for start, (font, run) in zip(starts, runs, strict=False):
        ImageDraw.Draw(picture).text((round(start), round(1.05 * size_px)), run, ink, font, anchor="ls")
    return np.asarray(picture)[:, :most_px]


@cache
def _letter_em(letter: str) -> float:
    return ImageFont.truetype(_OWN_FONT, 200).getlength(letter) / 200 if _has(_OWN_FONT, letter) else _FOREIGN_EM


@cache
def _font_with(letter: str) -> str | None:
    if _has(_OWN_FONT, letter):
        return _OWN_FONT
    return next((file for file in _installed_fonts() if _has(file, letter)), None)


@cache
def _installed_fonts() -> list[str]:
    """Upright fonts of ordinary weight come first. Apple's LastResort is left out, as it has only placeholders."""
    files = (file for file in font_manager.findSystemFonts() if "lastresort" not in file.lower())
    return sorted(files, key=lambda file: (bool(re.search("(?i)bold|black|thin|light|italic|serif", file)), file))


def _has(file: str, letter: str) -> bool:
    return ord(letter) in _codes_in(file)


@cache
def _codes_in(file: str) -> Ints:
    """The codes of a font's letters. One that is damaged, or has only pictures of a fixed size, has none."""
    with suppress(OSError, RuntimeError):
        if (font := FT2Font(file)).scalable:
            return np.fromiter(font.get_charmap(), np.int32)
    return np.empty(0, np.int32)
