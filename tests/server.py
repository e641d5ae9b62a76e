"""Fixtures that keep downloads on the loopback interface and out of the real cache."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests

from dezero import files


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requested.append(name)
        if name not in self.server.files:
            self.send_error(404)
            return
        body = self.server.files[name]
        self.send_response(200)
        if self.server.announces_length:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: self.server.hangs_up_after])

    def log_message(self, *args):
        pass


class Server(HTTPServer):
    """Serves the bytes in `files` under `url`, and lists what was `requested`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.files = {}
        self.requested = []
        self.announces_length = True
        self.hangs_up_after = None


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """A cache folder that does not exist yet, on a machine with no network."""

    def offline(url, **options):
        raise requests.ConnectionError("the network is unreachable")

    monkeypatch.setattr(requests, "get", offline)
    monkeypatch.setattr(files, "cache_dir", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(cache, monkeypatch):
    """A running `Server`, which is the only address that a download can reach."""
    with Server() as running, requests.Session() as session:
        session.trust_env = False  # no proxies

        def get(url, **options):
            assert url.startswith(running.url), f"a test tried to reach {url}"
            return session.get(url, **options)

        monkeypatch.setattr(requests, "get", get)
        thread = threading.Thread(target=running.serve_forever, args=(0.01,))
        thread.start()
        yield running
        running.shutdown()
        thread.join()
