"""What tests need of long-running programs: starting them, asking them, waiting on them and ending them."""

import json
import socket
import time
import urllib.request

from testbed.processes import POSE_PIPELINE, free_port, kill, running

__all__ = ["POSE_PIPELINE", "free_port", "graphql", "is_listening", "kill", "running", "wait_for"]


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
