"""A study's own files, under the names that people really give them."""

import re
from collections.abc import Iterator
from pathlib import Path

from pose_pipeline.core.errors import UserError

SETTINGS = ("pose.yaml", "pose.yml")
METADATA = ("metadata.csv", "metadata.xlsx")
_LOOKS_LIKE_OURS = re.compile(
    r"(meta[_\- ]?data.*\.(csv|tsv|txt|xls.?|ods|numbers)|poses?\.(ya?ml|json|toml)(\.txt)?)", re.I
)


def own_file(study: Path, names: tuple[str, ...]) -> Path:
    """The file with one of these names in any letter case, or the path that it would have."""
    found = sorted(path for path in study.glob("*") if path.name.lower() in names)
    if len(found) > 1:
        raise UserError(f"{study} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else study / names[0]


def is_misnamed(name: str) -> bool:
    """Whether a file that is not read looks meant as the study's settings or metadata."""
    return bool(_LOOKS_LIKE_OURS.fullmatch(name))


def misnamed_files(study: Path) -> Iterator[str]:
    for path in sorted(study.glob("*")):
        if is_misnamed(path.name) and path.name.lower() not in (*SETTINGS, *METADATA):
            wanted = METADATA if path.name.lower().startswith("meta") else SETTINGS[:1]
            if not any(other.name.lower() in wanted for other in study.glob("*")):
                yield f"{path.name} is not read; the file must be called {' or '.join(wanted)}"
