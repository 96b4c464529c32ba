"""Running clips through Dagster without its daemon, with a worker for each core."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from pose_pipeline.core.threads import cores
from pose_pipeline.engine.update import record_crash
from pose_pipeline.orchestration.local.worker import Worker, WorkerDied
from pose_pipeline.study.cache.signatures import signature
from pose_pipeline.study.clip import Clip
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES

ClipProgress = Callable[[str, str, int, int], None]
"""A `Progress` that is first told the clip's path."""


def run_clips(
    study: Study, keys: Sequence[str], progress: ClipProgress, dagster_home: Path | None = None, name: str | None = ""
) -> Iterator[tuple[str, str | None]]:
    """Update each clip in a Dagster run of its own, largest first, and yield its path and any error as each ends.

    The runs are recorded in the study's own instance, or in that of `dagster_home`, where the study has this `name`.
    """
    sizes = {key: _size(study.clip(key)) for key in keys}
    waiting, size_left = deque(sorted(keys, key=lambda key: -sizes[key])), sum(sizes.values())
    place = str(study.folder), dagster_home and str(dagster_home), name, time.time()
    idle: list[Worker] = []
    busy: dict[Future[str | None], tuple[Worker, str]] = {}
    with ThreadPoolExecutor(cores()) as calls:
        try:
            while waiting or busy:
                while waiting and len(busy) < cores():
                    worker, key = idle.pop() if idle else Worker(), waiting.popleft()
                    # Twice its share of the cores, so that it takes up those that other clips leave idle at the end.
                    threads = min(max(2 * cores() * sizes[key] // size_left, 1), cores())
                    call = f"{__package__}.in_worker:update", place, key, threads
                    busy[calls.submit(worker.call, *call, progress=partial(progress, study.paths[key]))] = worker, key
                for ended in wait(busy, return_when=FIRST_COMPLETED).done:
                    worker, key = busy.pop(ended)
                    size_left -= sizes[key]
                    try:
                        error = ended.result()
                        idle.append(worker)
                    except WorkerDied as death:
                        record_crash(STAGES, study, key, error := str(death))
                    yield study.paths[key], error
        finally:
            for worker in (*idle, *(worker for worker, _ in busy.values())):
                worker.kill()


def _size(clip: Clip) -> int:
    """A guess at how much work a clip is: the bytes of its recording."""
    return 1 + sum(found.size for found in map(signature, clip.recording) if found)
