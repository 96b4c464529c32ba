"""A process that does one run after another. It must not import Dagster, which only the workers of `run` pay for.

Starting Python with Dagster and Numba takes several times as long as a short clip does. And a run in another process
can crash, or be killed for its memory, without harm to any other.
"""

import gc
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any

from pose_pipeline.core.progress import Progress, silent


class WorkerDied(Exception):
    """Its process ended in the middle of a call."""


class Worker:
    def __init__(self, output: IO[Any] | None = None) -> None:
        """What it prints goes to `output`, by default our standard error."""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            text=True,
            # Ctrl-C is for the parent to hear. A worker ends when its parent does, however that comes about.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def call(self, function: str, *arguments: object, progress: Progress = silent) -> Any:
        """The result of `module:function`, which gets a `Progress` and then the arguments. All are JSON values."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            print(json.dumps([function, *arguments]), file=requests, flush=True)
            for is_result, value in map(json.loads, replies):
                if is_result:
                    return value
                progress(*value)
        except (OSError, ValueError):
            self._process.kill()
        raise WorkerDied(f"its process ended with status {self._process.wait()}; it may have run out of memory")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


def _serve() -> None:
    gc.set_threshold(50_000)  # By default the search for cycles goes through Dagster's and Numba's objects too often.
    pipe_in, pipe_out = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # A lab's detector may print.
    requests: SimpleQueue[str] = SimpleQueue()
    replying = threading.Lock()

    def listen() -> None:
        for line in pipe_in:
            requests.put(line)
        os._exit(0)  # The parent has ended.

    def reply(is_result: bool, value: object) -> None:
        with replying:
            print(json.dumps([is_result, value], default=int), file=pipe_out, flush=True)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        name, *arguments = json.loads(requests.get())
        module, _, attribute = name.partition(":")
        function: Callable[..., object] = getattr(import_module(module), attribute)
        result = function(lambda *news: reply(False, news), *arguments)
        sys.stdout.flush()
        reply(True, result)


if __name__ == "__main__":
    _serve()
