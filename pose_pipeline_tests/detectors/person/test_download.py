import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pose_pipeline.core.errors import UserError
from pose_pipeline.detectors.loading import load_model
from pose_pipeline.detectors.person import download
from pose_pipeline.detectors.person.download import Published, cached_bundle

CONTENT = bytes(range(256)) * 4096


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.status is None:
            self.server.closing.wait()
            return
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """A local server in place of Google's, and an empty cache. No test here can reach the real address."""

    def publish(content):
        server.content, url = content, f"http://127.0.0.1:{server.server_port}/pose.task"
        monkeypatch.setattr(download, "BUNDLE", Published(url, len(content), hashlib.sha256(content).hexdigest()))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "user_cache_path", lambda *names, **options: tmp_path / "cache")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.closing, server.publish = 0, 200, threading.Event(), publish
        publish(CONTENT)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_workers_that_start_together_download_once(server):
    with ThreadPoolExecutor(4) as pool:
        contents = list(pool.map(lambda _: cached_bundle().read_bytes(), range(8)))
    assert contents == [CONTENT] * 8
    assert server.requests == 1


def test_a_damaged_cache_is_replaced():
    cached_bundle().write_bytes(CONTENT[:-1])
    assert cached_bundle().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("status", "content", "cause"),
    [
        (404, b"", "404"),
        (200, CONTENT[::-1], "checksum"),
        (200, CONTENT[:1000], "1,000 bytes"),
        (200, CONTENT + b"more", "more than"),
        (None, b"", "timed out"),
    ],
    ids=["absent", "altered", "cut short", "too long", "silent"],
)
def test_a_failed_download_names_the_setting_and_leaves_nothing(server, monkeypatch, tmp_path, status, content, cause):
    server.status, server.content = status, content
    if status is None:
        monkeypatch.setattr(download, "SILENCE_S", 0.05)
    with pytest.raises(UserError, match=rf"{cause}.*pose\.task.*detector\.weights"):
        cached_bundle()
    assert {file.suffix for file in (tmp_path / "cache").iterdir()} <= {".lock"}


def test_a_download_that_drags_on_is_given_up(monkeypatch):
    monkeypatch.setattr(download, "LONGEST_S", -1)
    with pytest.raises(UserError, match="took over"):
        cached_bundle()


def test_a_cache_that_cannot_be_made_names_the_setting(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(UserError, match=r"cache.*detector\.weights"):
        cached_bundle()


def test_the_detector_downloads_its_weights_if_none_are_named(server, bundle):
    server.publish(bundle.read_bytes())
    assert len(load_model("person").skeleton) == 33
    assert server.requests == 1
