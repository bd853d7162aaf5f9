"""The runner program for the process backend: downloaded, verified and unpacked once."""

import hashlib
import os
import subprocess
import time
import zipfile
import zlib
from pathlib import Path

import httpx
import trio

from actors.model.frames import Download
from actors.model.ports.machine import EngineError
from transport.engine.folders import erase, make_folder

KEPT_UNUSED = 7 * 24 * 3600.0
MOST_BYTES = 2 * 1024**3


class Releases:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._turn = trio.Lock()

    async def unpacked(self, download: Download) -> Path:
        """A folder under its final name is whole and verified."""
        identity = (download.sha256 or "").lower() or download.url
        release = self._root / hashlib.sha256(identity.encode()).hexdigest()[:32]
        if not release.is_dir():
            async with self._turn:
                if not release.is_dir():
                    await self._fetch(download, release)
        os.utime(release)
        return release

    async def _fetch(self, download: Download, release: Path) -> None:
        make_folder(self._root, 0o700)
        draft = self._root / "draft"
        await erase(draft)
        for old in list(self._root.iterdir()):
            if time.time() - old.stat().st_mtime > KEPT_UNUSED:
                await erase(old.rename(draft))
        draft.mkdir()
        try:
            await _download(download, draft / "archive")
            await trio.to_thread.run_sync(_unpack, download, draft / "archive", draft / "files")
            (draft / "files").rename(release)
        finally:
            with trio.CancelScope(shield=True):
                await erase(draft)


async def _download(download: Download, file: Path) -> None:
    name, digest = download.filename, hashlib.sha256()

    async def verifiable(request: httpx.Request) -> None:
        if not download.sha256 and request.url.scheme != "https":
            raise EngineError(f"GitHub gives no checksum for {name}, so it must come over https")

    headers = {"Authorization": f"Bearer {download.token}"} if download.token else {}
    try:
        async with (
            httpx.AsyncClient(
                follow_redirects=True, timeout=60, event_hooks={"request": [verifiable]}
            ) as http,
            http.stream("GET", download.url, headers=headers) as response,
            await trio.open_file(file, "wb") as out,
        ):
            if not response.is_success:
                raise EngineError(f"could not download {name}: HTTP {response.status_code}")
            async for chunk in response.aiter_bytes(1 << 20):
                if response.num_bytes_downloaded > MOST_BYTES:
                    raise EngineError(f"{name} is over 2 GB, so it is not the runner program")
                digest.update(chunk)
                await out.write(chunk)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise EngineError(
            f"could not download {name}: {str(error) or type(error).__name__}; "
            "check this host's network and proxy"
        ) from None
    if download.sha256 and digest.hexdigest() != download.sha256.lower():
        raise EngineError(
            f"{name} does not match GitHub's SHA-256 and was discarded; "
            "check for a proxy that alters downloads"
        )


def _unpack(download: Download, archive: Path, folder: Path) -> None:
    zipped = download.filename.endswith(".zip")  # As the one for Windows is.
    start = "run.cmd" if zipped else "run.sh"
    try:
        if zipped:
            with zipfile.ZipFile(archive) as packed:
                packed.extractall(folder)
        else:
            # Not tarfile, which keeps members inside the folder only from Python 3.11.4 on.
            folder.mkdir(exist_ok=True)
            tar = ("tar", "--no-same-owner", "--no-same-permissions", "-xzf", archive, "-C", folder)
            subprocess.run(tar, check=True, capture_output=True, text=True, errors="replace")
    except subprocess.CalledProcessError as error:
        raise EngineError(f"could not unpack {download.filename}: {error.stderr[:300]}") from None
    except (OSError, zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise EngineError(f"could not unpack {download.filename}: {error}") from None
    if not (folder / start).is_file():
        raise EngineError(f"{download.filename} holds no {start}, so it is not the runner program")
