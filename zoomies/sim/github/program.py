"""The stand-in runner program, packed as GitHub packs the real one."""

import gzip
import io
import shlex
import tarfile
from functools import lru_cache
from importlib.resources import files
from urllib.parse import urlsplit

VERSION = "2.336.0"
RELEASES = ("2.335.1", VERSION)
BUILDS = [(os, architecture) for os in ("linux", "osx") for architecture in ("x64", "arm64")]
DOWNLOADS = "/_downloads/"


@lru_cache(maxsize=8)
def tarball(origin: str) -> bytes:
    """Its scripts call the server at `origin`. The same origin gives the same bytes."""
    server = urlsplit(origin)
    address = shlex.quote(f"{server.hostname}/{server.port or 80}")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in ("run.sh", "config.sh"):
            script = files(__package__).joinpath(name).read_text(encoding="utf-8")
            content = script.replace("@SERVER@", address).encode()
            entry = tarfile.TarInfo(f"./{name}")
            entry.mode, entry.size = 0o755, len(content)
            tar.addfile(entry, io.BytesIO(content))
    return gzip.compress(archive.getvalue(), mtime=0)
