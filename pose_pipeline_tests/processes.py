"""Long-running programs for tests: starting them, waiting on them, and ending all that they started."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

POSE_PIPELINE = (sys.executable, "-m", "pose_pipeline")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def graphql(port, query, **variables):
    body = json.dumps({"query": query, "variables": variables}).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/graphql", body, {"Content-Type": "application/json"})
    return json.load(urllib.request.urlopen(request))["data"]


def wait_for(condition, patience_s=150, every_s=0.5):
    """The condition's first true value. The patience only keeps a broken test from hanging."""
    for _ in range(int(patience_s / every_s)):
        if value := condition():
            return value
        time.sleep(every_s)
    raise TimeoutError(f"gave up waiting at {condition.__code__.co_filename}:{condition.__code__.co_firstlineno}")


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
