"""Running clips through Dagster without its daemon, a process for each core."""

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
from pose_pipeline.pipeline.study import Study
from pose_pipeline.pipeline.update import record_crash

ClipProgress = Callable[[str, str, int, int], None]
"""A `Progress` that is first told the clip's key."""


def run_clips(study: Study, keys: Sequence[str], progress: ClipProgress) -> Iterator[tuple[str, str | None]]:
    """Update each clip in a Dagster run of its own, and yield its key and its error, if any, as each ends.

    Runs are in other processes, so one that crashes, or is killed for its memory, fails its clip alone.
    """
    waiting = deque(keys)
    busy: dict[Connection, tuple[BaseProcess, str]] = {}

    def hand_out(pipe: Connection, process: BaseProcess) -> None:
        threads = max(1, cores() // (len(busy) + len(waiting)))
        busy[pipe] = process, waiting.popleft()
        pipe.send((busy[pipe][1], threads))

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
                    del busy[pipe]
                    process.join()
                    message = f"its process ended with status {process.exitcode}; it may have run out of memory"
                    record_crash(study, key, message)
                    yield key, message
                    continue
                if not finished:
                    progress(key, *news)
                    continue
                del busy[pipe]
                if waiting:
                    hand_out(pipe, process)
                else:
                    pipe.close()
                yield key, news
    finally:
        for process, _ in busy.values():
            process.kill()


def _start_worker(folder: Path) -> tuple[Any, BaseProcess]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(folder, theirs))
    process.start()
    theirs.close()
    return ours, process


def _serve(folder: Path, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears it too, and ends its workers.
    threading.Thread(target=_end_with_parent, daemon=True).start()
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
