"""Records each stage's version beside a digest of its code: `python -m pose_pipeline_tests.versions.record`.

A stage whose code changed is recorded only if its version was raised, or if you state that its results are the same.
"""

import argparse
import json
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.versions.reach import Code, package_source

FILE = Path(__file__).with_name("recorded.json")
COMMAND = "python -m pose_pipeline_tests.versions.record"
Record = Mapping[str, Mapping[str, object]]


def current(code: Code) -> Record:
    return {name: {"version": stage.version, "code": code.digest(name)} for name, stage in STAGES.items()}


def undecided(recorded: Record, now: Record, same_results: Collection[str] = ()) -> list[str]:
    """The stages that changed with no higher version, and of which nobody has said that the results are the same."""
    changed = (name for name in now if name in recorded and now[name] != recorded[name])
    return [name for name in changed if now[name]["version"] <= recorded[name]["version"] and name not in same_results]


def advice(names: list[str], code: Code) -> str:
    places = "".join(f"  {name}: {code.stage_module(name).replace('.', '/')}.py\n" for name in names)
    return (
        f"The code behind these stages changed, but their stored tables would still count as fresh:\n{places}"
        "Raise the version of each stage whose results can change for any input. Name the others to this command:\n"
        f"  {COMMAND} --same-results STAGE..."
    )


def main(arguments: list[str] | None = None, file: Path = FILE) -> None:
    parser = argparse.ArgumentParser(prog=COMMAND, description=__doc__)
    parser.add_argument(
        "--same-results",
        nargs="+",
        default=[],
        choices=[*STAGES, "all"],
        metavar="STAGE",
        help="the stages whose results are the same for every input, or `all`",
    )
    same, code = parser.parse_args(arguments).same_results, Code(package_source())
    now = current(code)
    if "all" not in same and (names := undecided(json.loads(file.read_bytes()), now, same)):
        sys.exit(advice(names, code))
    lines = ",\n".join(f'  "{name}": {json.dumps(entry)}' for name, entry in now.items())
    file.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
