"""Running clips through Dagster without its daemon, a process for each core."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from pose_pipeline.core.threads import cores
from pose_pipeline.pipeline.clip import Clip
from pose_pipeline.pipeline.freshness.signatures import signature
from pose_pipeline.pipeline.study import Study
from pose_pipeline.pipeline.update import record_crash

ClipProgress = Callable[[str, str, int, int], None]
"""A `Progress` that is first told the clip's key."""


def run_clips(study: Study, keys: Sequence[str], progress: ClipProgress) -> Iterator[tuple[str, str | None]]:
    """Update each clip in a Dagster run of its own, and yield its key and its error, if any, as each ends.

    The largest go first. Runs are in other processes, so one that crashes, or is killed for its memory, fails its
    clip alone.
    """
    sizes = {key: _size(study.clip(key)) for key in keys}
    waiting, size_left = deque(sorted(keys, key=lambda key: -sizes[key])), sum(sizes.values())
    busy: dict[Connection, tuple[BaseProcess, str]] = {}

    def hand_out(pipe: Connection, process: BaseProcess) -> None:
        key = waiting.popleft()
        busy[pipe] = process, key
        # Twice its share of the cores, so that it takes up those that other clips leave idle when they end.
        pipe.send((key, min(max(2 * cores() * sizes[key] // size_left, 1), cores())))

    try:
        while waiting or busy:
            while waiting and len(busy) < cores():
                hand_out(*_start_worker(study.folder))
            ready: list[Any] = wait(list(busy))
            for pipe in ready:
                process, key = busy[pipe]
                try:
                    finished, news = pipe.recv()
                except (EOFError, ConnectionError):
                    process.join()
                    finished = True
                    news = f"its process ended with status {process.exitcode}; it may have run out of memory"
                    record_crash(study, key, news)
                if not finished:
                    progress(key, *news)
                    continue
                del busy[pipe]
                size_left -= sizes[key]
                if waiting and process.is_alive():
                    hand_out(pipe, process)
                else:
                    pipe.close()
                yield key, news
    finally:
        for process, _ in busy.values():
            process.kill()


def _size(clip: Clip) -> int:
    """A guess at how much work a clip is: the bytes of its recording."""
    return 1 + sum(found.size for found in map(signature, clip.recording) if found)


def _start_worker(folder: Path) -> tuple[Any, BaseProcess]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(folder, theirs))
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # A worker inherits this. We hear Ctrl-C, and end it.
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, handler)
    theirs.close()
    return ours, process


def _serve(folder: Path, pipe: Connection) -> None:
    gc.set_threshold(50_000)  # By default the search for cycles goes through Dagster's and Numba's objects too often.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    from pose_pipeline.orchestration.connections import keep_databases_open

    keep_databases_open()
    from pose_pipeline.orchestration.in_process import InProcessRuns  # Only workers pay for importing Dagster.

    runs = InProcessRuns(folder, lambda *news: pipe.send((False, news)))
    with suppress(EOFError):
        while True:
            pipe.send((True, runs.execute(*pipe.recv())))
    os._exit(0)  # Everything is on disk, and unloading Dagster and Numba would keep the user waiting.


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
