"""A stand-in image registry, on the loopback of a test engine's own network namespace."""

import contextlib
import ctypes
import gzip
import hashlib
import http.server
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.engines import root_filesystem

MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
CLONE_NEWNET = 0x40000000


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class Registry(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answer)
        self.host = f"127.0.0.1:{self.server_port}"
        self.image = f"{self.host}/runner:latest"
        self.blobs, self.manifest = {}, b""
        self.limited, self.login = False, None
        self.asked_for_tag = 0

    def publish(self, run_sh):
        """Moves the tag to a new image, and returns that image's id."""
        layer = root_filesystem({"home/runner/run.sh": run_sh})
        rootfs = {"type": "layers", "diff_ids": [digest(layer)]}
        config = json.dumps({"os": "linux", "config": {}, "rootfs": rootfs}).encode()
        self.manifest = json.dumps(
            {
                "schemaVersion": 2,
                "mediaType": MANIFEST,
                "config": self._blob("container.image.v1+json", config),
                "layers": [self._blob("image.rootfs.diff.tar.gzip", gzip.compress(layer, 1))],
            }
        ).encode()
        return digest(config)

    def _blob(self, kind, content):
        self.blobs[digest(content)] = content
        kind = f"application/vnd.docker.{kind}"
        return {"mediaType": kind, "size": len(content), "digest": digest(content)}


class Answer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        registry, name = self.server, self.path.rpartition("/")[2]
        status, body = 200, registry.blobs.get(name, registry.manifest)
        registry.asked_for_tag += name == "latest"
        if registry.login not in (None, self.headers["Authorization"]):
            status, body = 401, b'{"errors": [{"code": "UNAUTHORIZED", "message": "log in"}]}'
        elif name and registry.limited:
            status, body = 429, b'{"errors": [{"code": "TOOMANYREQUESTS", "message": "slow down"}]}'
        self.send_response(status)
        self.send_header("Content-Type", MANIFEST if status == 200 else "application/json")
        self.send_header("Content-Length", len(body))
        self.send_header("Docker-Content-Digest", digest(body))
        self.send_header("WWW-Authenticate", 'Basic realm="registry"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def handle(self):
        if self.rfile.peek(1)[:1] == b"\x16":  # An engine tries TLS first.
            self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")
        else:
            super().handle()


@contextlib.contextmanager
def registry_beside(engine):
    def listen():
        with Path(f"/proc/{engine.pid}/ns/net").open() as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
                raise OSError(os.strerror(ctypes.get_errno()))
        return Registry()

    with ThreadPoolExecutor(1) as thread:  # Only this thread moves. Its socket stays there.
        registry = thread.submit(listen).result()
    with registry:
        threading.Thread(target=registry.serve_forever, args=[0.01]).start()
        try:
            yield registry
        finally:
            registry.shutdown()
