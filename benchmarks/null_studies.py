"""How often `group_tests` finds an effect where there is none: `python -m benchmarks.null_studies`."""

from benchmarks.common import print_table
from testbed.null_studies import false_alarms

STUDIES = 2000
DESIGNS = {
    "every session": {},
    "every session, and animals drift": {"drifting": True},
    "20% of sessions missing": {"missing": 0.2},
    "20% missing, and animals drift": {"missing": 0.2, "drifting": True},
}

if __name__ == "__main__":
    shares = (
        (name, *(f"{share:.1%}" for share in false_alarms(STUDIES, **design).values()))
        for name, design in DESIGNS.items()
    )
    print_table(f"Tests with p < 0.05 in {STUDIES:,} studies", ("design", "group", "day", "group * day"), shares)
