"""The stand-in runner program, packed as GitHub packs the real one."""

import gzip
import io
import shlex
import tarfile
from functools import lru_cache
from importlib.resources import files
from urllib.parse import urlsplit

VERSION = "2.336.0"
DOWNLOADS = "/_downloads/"


@lru_cache(maxsize=8)
def tarball(origin: str) -> bytes:
    """Its `run.sh` calls the server at `origin`. The same origin gives the same bytes."""
    server = urlsplit(origin)
    script = files(__package__).joinpath("run.sh").read_text(encoding="utf-8")
    address = shlex.quote(f"{server.hostname}/{server.port or 80}")
    content = script.replace("@SERVER@", address).encode()
    entry = tarfile.TarInfo("./run.sh")
    entry.mode, entry.size = 0o755, len(content)
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(entry, io.BytesIO(content))
    return gzip.compress(archive.getvalue(), mtime=0)
