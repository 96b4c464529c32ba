"""Our speeds, path lengths and pair distances beside `movement`'s: `python -m benchmarks.kinematics`.

Both get the same points, real networks' predictions as `movement` reads them, so that only the definitions differ.
"""

import tempfile
from pathlib import Path

from benchmarks.common import print_table
from testbed.kinematics import CLIPS, differences
from testbed.paths import DATA


def main() -> None:
    rows = []
    for name, fps in CLIPS.items():
        with tempfile.TemporaryDirectory() as folder:
            found = differences(DATA / "animals" / name, fps, Path(folder))
            rows += [(name.partition("/")[0], what, f"{count:,}", f"{worst:.4%}") for what, count, worst in found]
    print_table("Against movement", ("clip", "quantity", "values", "largest difference"), rows)


if __name__ == "__main__":
    main()
