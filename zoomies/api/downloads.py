"""What a new host fetches before it has a token: the scripts, the wheel and the bundle.

Nothing is packed, or even imported, until the first host asks.
"""

import hashlib
import io
from functools import cache, lru_cache
from pathlib import Path
from typing import BinaryIO

import trio

from actors.model.errors import NotFound
from zoomies.api.exchange import Exchange, Gate

PIECE = 64 << 10
TEXT, BINARY = b"text/plain; charset=utf-8", b"application/octet-stream"


class DownloadDoor:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._gate = Gate(0, places=1024, free_bytes=0)
        self._turn = trio.CapacityLimiter(1)

    async def __call__(self, exchange: Exchange) -> None:
        exchange.expect("GET")
        name = exchange.scope["path"].removeprefix("/install/")
        with self._gate:
            await exchange.read(self._gate)
            content = await trio.to_thread.run_sync(self._content, name, limiter=self._turn)
            with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
                await _send(exchange, file, BINARY if name.endswith(".whl") else TEXT)

    def _content(self, name: str) -> bytes | Path:
        from zoomies.install.bundle import bundled
        from zoomies.install.own_key import own_key

        if name == "certificate.pem":
            return own_key(self._state_dir).certificate.encode()
        own, bundle = _own_files(), {it.name: it for it in bundled(self._state_dir)}
        if name == "checksums.txt":
            lines = (f"{_checksum(it, it.stat().st_mtime)}  {it.name}\n" for it in bundle.values())
            return own[name] + "".join(lines).encode()
        if name in own:
            return own[name]
        if name in bundle:
            return bundle[name]
        raise NotFound("there is no such download; /install/checksums.txt lists them")


async def _send(exchange: Exchange, file: BinaryIO, kind: bytes) -> None:
    """In pieces, so that a whole rack of hosts downloading at once takes little memory."""
    headers = [(b"content-type", kind), (b"content-length", b"%d" % file.seek(0, io.SEEK_END))]
    await exchange.send({"type": "http.response.start", "status": 200, "headers": headers})
    file.seek(0)
    while piece := file.read(PIECE):
        await exchange.send({"type": "http.response.body", "body": piece, "more_body": True})
    await exchange.send({"type": "http.response.body"})


@cache
def _own_files() -> dict[str, bytes]:
    from zoomies.install.scripts import powershell_script, shell_script
    from zoomies.install.wheel import own_wheel

    name, wheel = own_wheel()
    return {
        name: wheel,
        "checksums.txt": f"{hashlib.sha256(wheel).hexdigest()}  {name}\n".encode(),
        "/install.sh": shell_script(),
        "/install.ps1": powershell_script(),
    }


@lru_cache(1024)
def _checksum(file: Path, modified: float) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
