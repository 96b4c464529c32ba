"""A hash of the package's Python and SQL source."""

import hashlib
from pathlib import Path

from pose_pipeline.study.sql_files import BUILT_IN

_SOURCES = (*sorted(Path(__file__).parents[2].rglob("*.py")), *sorted(BUILT_IN.rglob("*.sql")))
CODE = hashlib.sha256(b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in _SOURCES)).hexdigest()[:16]
"""It is computed on import, so a long-lived worker keeps the hash of the code that it really runs."""
