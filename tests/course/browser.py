"""The site with its local Pyodide, served on 127.0.0.1 to a headless Chromium."""

import functools
import os
import shutil
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # nothing else can be reached
    "--no-proxy-server",
]


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.server.unavailable and self.server.unavailable in self.path:
            self.send_error(503)
        else:
            super().do_GET()

    def end_headers(self):
        self.send_header("Cache-Control", "no-cache")  # so that `unavailable` always takes effect
        self.send_header("Access-Control-Allow-Origin", "*")  # as a CDN does
        super().end_headers()

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """Serves a folder at `url`, except for the paths that contain the text `unavailable`."""

    unavailable = None

    def __init__(self, folder):
        # A published site is often not at the root of its host.
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=folder.parent))
        self.url = f"http://127.0.0.1:{self.server_port}/{folder.name}/"

    def handle_error(self, request, client_address):
        pass  # a stopped worker closes its connections in the middle of a download


@contextmanager
def serving(folder):
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def chromium_path():
    return shutil.which(os.environ.get("CHROMIUM", "chromium"))


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=FLAGS)
