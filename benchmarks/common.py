"""What every benchmark needs: peers' environments, studies and tables."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import yaml

from testbed.paths import CHECKOUT, OUT


def peer_python(name: str, *installs: Sequence[str]) -> Path:
    """The interpreter of a peer's own environment, made on first use by one `pip install` for each of `installs`."""
    environment = CHECKOUT / "benchmarks" / ".envs" / name
    python, ready = environment / "bin" / "python", environment / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        for requirements in installs:
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements], check=True)
        ready.touch()
    return python


def distinct_copy(video: Path, copy: Path, number: int) -> None:
    """Copy an MP4 with a numbered, empty box at its end. An exact copy would count as the same recording."""
    shutil.copyfile(video, copy)
    with copy.open("ab") as file:
        file.write((16).to_bytes(4) + b"free" + number.to_bytes(8))


def new_study(name: str, recordings: Mapping[str, Path], settings: Mapping[str, object] | None = None) -> Path:
    """A study with nothing computed, whose `recordings/<key>` are links to the given files or folders."""
    study = OUT / "studies" / name
    shutil.rmtree(study, ignore_errors=True)
    (study / "recordings").mkdir(parents=True)
    for relative, source in recordings.items():
        link = study / "recordings" / relative
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(source.resolve())
    (study / "pose.yaml").write_text(yaml.safe_dump(dict(settings or {})))
    return study


def command(*arguments: object) -> str:
    """Run `pose-pipeline` as a user would, and return what it printed."""
    line = [sys.executable, "-m", "pose_pipeline", *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest wall time of `work`."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, ready for the docs."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
