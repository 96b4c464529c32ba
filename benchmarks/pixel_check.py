"""How the check of poses against pixels judges every real pair of video and pose file, as it is and misplaced.

Run `python -m benchmarks.pixel_check`.
"""

from collections import Counter, defaultdict

from benchmarks.common import print_table
from testbed.pairs import verdicts


def main() -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for pair, causes in verdicts():
        counts[pair.group].update(["pairs", *(name for name, cause in causes.items() if cause)])
    columns = ["pairs", "as it is", "shifted", "halved", "turned", "swapped"]
    rows = [[group, *(str(own[name]) for name in columns)] for group, own in counts.items()]
    print_table("Pairs that fail", ["set", *columns], rows)


if __name__ == "__main__":
    main()
