"""A clip's key: its name in the lake and in Dagster."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from pathlib import PurePosixPath


@lru_cache(maxsize=2**16)
def clip_key(path: str, ascii_only: bool = False) -> str:
    """The path's words and a hash, safe as a folder and a partition key. The hash keeps apart paths that read alike."""
    unaccented = re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", path))
    stem = unicodedata.normalize("NFC", str(PurePosixPath(unaccented).with_suffix("")).lower())
    letters = (c if unicodedata.category(c)[0] in "LMN" and (c.isascii() or not ascii_only) else " " for c in stem)
    words = "-".join("".join(letters).split())[-60:]
    readable = words.encode()[-180:].decode(errors="ignore").strip("-") or "clip"  # A file's name has 255 bytes.
    return f"{readable}-{hashlib.sha256(path.encode(errors='surrogateescape')).hexdigest()[:10]}"


def set_aside_path(path: str, content: str) -> str:
    """The path under which an archived clip goes on, once a new recording has taken its own."""
    whole = PurePosixPath(path)
    return str(whole.with_name(f"{whole.stem} (archived {content[:6]}){whole.suffix}"))


def is_set_aside(path: str) -> bool:
    return bool(re.search(r" \(archived [0-9a-f]{6}\)[^/]*$", path))
