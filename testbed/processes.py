"""Starting long-running programs, and ending all that they started."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

POSE_PIPELINE = (sys.executable, "-m", "pose_pipeline")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def kill(process):
    """`kill -9` it and its children."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        yield process
    finally:
        kill(process)
